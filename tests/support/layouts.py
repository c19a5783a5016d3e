"""One wide table (id, day, items, covariates) in the layouts that users bring."""

import numpy as np
import pandas as pd


def long(wide):
    items = list(wide.filter(regex=r"^item\d"))
    rows = wide.melt([name for name in wide if name not in items], items, "item", "score", ignore_index=False)
    rows = rows.dropna(subset="score").sort_index(kind="stable").reset_index(drop=True)
    return rows.assign(item=rows["item"].map({name: int(name[4:]) for name in items}))


def cdisc(wide):
    """SDTM's QS domain, which has no day 0."""
    rows = long(wide[["id", "day", *wide.filter(regex=r"^item\d")]])
    day = rows["day"].astype(int)
    return pd.DataFrame(
        {
            "STUDYID": "SIM01",
            "DOMAIN": "QS",
            "USUBJID": rows["id"],
            "QSSEQ": rows.groupby("id").cumcount() + 1,
            "QSTESTCD": rows["item"].map({number: f"EXACT{100 + number}" for number in range(1, 15)}),
            "QSCAT": "EXACT",
            "QSSTRESC": rows["score"],
            "QSSTRESN": rows["score"],
            "QSDTC": np.datetime64("2024-01-29") + day.to_numpy(),
            "QSDY": day + (day >= 0),
        }
    )


def adam(wide):
    """ADQS by date, with a total, another test and imputed rows among the items; and ADSL."""
    qs, subjects = cdisc(wide), wide.drop_duplicates("id")
    rows = qs.rename(columns={"QSTESTCD": "PARAMCD", "QSSTRESN": "AVAL", "QSDTC": "ADT"})
    rows = rows[["USUBJID", "PARAMCD", "AVAL", "ADT"]].assign(AVAL=rows["AVAL"].astype(float), DTYPE="")
    extra = [
        rows.head(7).assign(PARAMCD="FEV1", AVAL=1.37),
        rows.head(5).assign(PARAMCD="SGRQ01", AVAL=1.0),
        rows.tail(3).assign(ADT=np.datetime64("2025-01-01"), DTYPE="LOCF"),
    ]
    adsl = pd.DataFrame({"USUBJID": subjects["id"], "TRTSDT": np.datetime64("2024-01-29"), "age": subjects["age"]})
    adqs = pd.concat([rows, *extra], ignore_index=True)
    return [adqs.assign(ADT=adqs["ADT"].dt.date), adsl.assign(TRTSDT=adsl["TRTSDT"].dt.date)]


def nonmem(wide):
    """With dose records, and covariates on a subject's first record alone."""
    rows = long(wide).rename(columns={"id": "ID", "day": "TIME", "item": "ITEM", "score": "DV"}).assign(MDV=0)
    doses = rows.drop_duplicates("ID").assign(ITEM=0, DV=np.nan, MDV=1)
    rows = pd.concat([rows.assign(age=rows["age"].mask(rows["ID"].duplicated())), doses], ignore_index=True)
    return rows.astype({"DV": float})


def ppmi(wide, codes):
    """Parts 2 and 3 as two files. `wide` has `month`; every later visit also has an ON row of zeros."""
    start = 2011 * 12 + wide["id"].factorize()[0] + wide["month"]
    keys = pd.DataFrame(
        {
            "REC_ID": range(len(wide)),
            "PATNO": wide["id"],
            "EVENT_ID": np.select(
                [wide["month"] < 0, wide["month"] == 0], ["SC", "BL"], "V" + wide["month"].astype(str)
            ),
            "INFODT": (start % 12 + 1).map("{:02}".format) + "/" + (start // 12).astype(str),
        }
    )
    two, three = ([name for name in codes if name.startswith(part)] for part in ("NP2", "NP3"))
    part2 = keys.join(wide[two]).assign(NP2PTOT=wide[two].sum(axis=1), ORIG_ENTRY="01/2020")
    part3 = keys.assign(PDSTATE=np.where(wide["month"] > 0, "OFF", "")).join(wide[[*three, "NHY"]].fillna(101))
    on = part3[wide["month"] > 0].assign(PDSTATE="ON", **dict.fromkeys(three, 0))
    return [part2, pd.concat([on, part3]).rename(columns={"NP3RIGRL": "PN3RIGRL"})]
