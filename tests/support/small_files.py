"""Small studies as the text of their files, and ways to read them."""

import pandas as pd
import pytest

import modelcore
from modelcore import InputError
from modelcore.data.mapping import Mapping
from modelcore.data.reading import read_files
from tests.support.helpers import REFERENCE

CLEAN = """id,day,q1,q2,weight,site
Zoë,0,0,1,70.5,Nord
Zoë,1.5,2,,70.5,Nord
007,0,1,1,61.25,Sud
007,13,0,3,61.25,Sud
7,0,3,2,80,Sud
7,2,1,0,80,Sud
"""

# Three subjects' events: with a row for each, and then the same study in the other layouts.
ROW_EACH = "id,day,event,severe,age\na,10,1,0,60\na,50,1,1,60\na,100,0,,60\nb,80,0,,70\nc,90,1,0,65\nc,90,0,,65\n"
SUBJECTS = """USUBJID,TRTSDT,RFENDT,age
a,2024-01-01,2024-04-10,60
b,2024-02-01,2024-04-21,70
c,2024-01-01,2024-03-31,65
"""
_GRADE_AS_EVENT = "id,tte0,event,age\na,10,1,60\na,50,2,60\na,100,0,60\nb,80,0,70\nc,90,1,65\nc,90,0,65\n"
_START_STOP = """id,start,stop,status,grade,age
a,0,10,1,mild,60
a,10,50,1,Severe,60
a,50,100,0,,60
b,0,80,0,,70
c,0,90,1,mild,65
"""
_FOLLOW_UP = """id,event_day,severity,followup_days,age
a,10,mild,100,60
a,50,severe,100,60
b,,,80,70
c,90,moderate,90,65
"""
EVENT_LAYOUTS = {  # the files, and the settings that they need
    "the paper's": ([_GRADE_AS_EVENT], {"time_unit": "days"}),
    "start-stop": ([_START_STOP], {"time_unit": "days"}),
    "follow-up column": ([_FOLLOW_UP], {}),
    "two files": (["USUBJID,ASTDT,AESEV\na,2024-01-11,MILD\na,2024-02-20,SEVERE\nc,2024-03-31,MILD\n", SUBJECTS], {}),
    "CDISC days": ([SUBJECTS, "USUBJID,ASTDY,AESEV\na,11,MILD\na,51,SEVERE\nc,91,MILD\n"], {}),
}


def small_diary():
    """`reference/diary.sas7bdat.gz` holds the same."""
    wide = pd.read_csv(REFERENCE / "diary24.csv").query("day < 15").reset_index(drop=True)
    return wide.assign(age=50 + wide["id"].factorize()[0] * 1.25)


def read(content, **mapping):
    """The data in one file's text or bytes, or in a list of them. The files are called 0.csv, 1.csv and so on."""
    contents = content if isinstance(content, list) else [content]
    encoded = [text if isinstance(text, bytes) else text.encode() for text in contents]
    return read_files([(f"{index}.csv", file) for index, file in enumerate(encoded)], Mapping(**mapping)).checked()


def problems(content, **mapping):
    with pytest.raises(InputError) as caught:
        read(content, **mapping)
    return caught.value.problems


def small_fit(data):
    """The simplest model of events, which three subjects are enough for."""
    return modelcore.fit(data, hazard="exponential", random="none")
