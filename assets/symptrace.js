// The little that must run in the browser: theming figures, formatting cells, and streaming uploads.

window.dash_clientside = Object.assign(window.dash_clientside || {}, {
  symptrace: {
    showFigure(content, _schemeChanged, templates) {
      const skip = window.dash_clientside.no_update;
      if (!content?.figure) return [skip, skip, content?.note ?? ""];
      // Plotly writes into the figure that it is given.
      const { data, layout } = structuredClone(content.figure);
      const scheme = document.documentElement.dataset.mantineColorScheme;
      return [{ data, layout: { ...layout, template: templates[scheme] } }, { height: layout.height }, content.note];
    },
    showTable(content, clicks) {
      const skip = window.dash_clientside.no_update;
      const noFigure = !content?.figure;
      if (!content?.table) return ["view is-empty", noFigure, noFigure, skip, skip, skip];
      if (content.figure && !(clicks % 2)) return ["view has-figure", false, false, skip, skip, skip];
      const { columnDefs, rowData, style } = content.table;
      return [noFigure ? "view has-table" : "view has-figure has-table", noFigure, noFigure, columnDefs, rowData, style];
    },
    saveFigure(svgClicks, pngClicks, content, templates) {
      const { view, part } = window.dash_clientside.callback_context.triggered_id;
      if (svgClicks || pngClicks) {
        // On white and at a page's width, whatever the screen shows.
        const { data, layout } = structuredClone(content.figure);
        const options = { format: part, filename: view, width: 1000, height: layout.height, scale: part === "png" ? 2 : 1 };
        window.Plotly.downloadImage({ data, layout: { ...layout, template: templates.light } }, options);
      }
      return window.dash_clientside.no_update;
    },
  },
});

{
  const format = (options) => (value) => (value == null ? "" : value.toLocaleString("en", options).replace("-", "−"));
  const usual = format({ maximumSignificantDigits: 4 });
  const significant = (value) => (value && Math.abs(value) < 1e-4 ? value.toExponential(1).replaceAll("-", "−") : usual(value));
  const whole = format({ maximumFractionDigits: 0 });
  const small = format({ maximumFractionDigits: 4, signDisplay: "negative" });
  window.dashAgGridFunctions = {
    formatNumber: (value) => (Math.abs(value) >= 1000 ? whole : Math.abs(value) < 0.1 && Math.abs(value) >= 1e-4 ? small : significant)(value),
    formatWhole: whole,
    formatChance: format({ style: "percent", maximumFractionDigits: 1 }),
    formatFixed: format({ minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "negative" }),
    formatP: (value) => (value == null ? "" : value < 0.001 ? "< 0.001" : value.toFixed(3)),
  };

  const upload = (zone, files) => {
    const say = (children, c) => window.dash_clientside.set_props("upload-status", { children, c });
    if (!files.length) return;
    if ([...files].reduce((sum, file) => sum + file.size, 0) > zone.dataset.limit) return say(zone.dataset.tooLarge, "red");
    const form = new FormData();
    for (const file of files) form.append("file", file);
    const request = new XMLHttpRequest();
    request.open("POST", zone.dataset.route);
    request.responseType = "json";
    request.upload.onprogress = (event) => {
      const value = Math.round((100 * event.loaded) / event.total);
      say(`Uploading ${files.length > 1 ? `${files.length} files` : files[0].name}: ${value}%`, "dimmed");
      window.dash_clientside.set_props("upload-progress", { value, display: "flex" });
    };
    request.onloadend = () => {
      window.dash_clientside.set_props("upload-progress", { display: "none" });
      if (request.status !== 201) return say(request.response?.error ?? "The upload failed. Try again.", "red");
      window.dash_clientside.set_props("location", { href: request.response.next });
    };
    request.send(form);
  };

  const onZone = (type, handle) =>
    document.addEventListener(type, (event) => {
      const zone = event.target.closest?.(".drop-zone");
      if (zone) {
        event.preventDefault();
        zone.classList.toggle("is-over", type === "dragover");
        handle?.(zone, event);
      }
    });
  document.addEventListener("keydown", (event) => {
    if (event.target.matches?.(".menu-button") && [" ", "Enter"].includes(event.key)) {
      event.preventDefault();
      event.target.click();
    }
  });

  onZone("dragover");
  onZone("dragleave");
  onZone("drop", (zone, event) => upload(zone, [...event.dataTransfer.files]));
  onZone("click", (zone) => {
    const chooser = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    chooser.onchange = () => upload(zone, chooser.files);
    chooser.click();
  });
}

// Figures follow the page's own colour scheme, because the toggle does not know the system's.
new MutationObserver(() => {
  if (document.querySelector(".view")) window.dash_clientside.set_props("colour-scheme", { data: Date.now() });
}).observe(document.documentElement, { attributeFilter: ["data-mantine-color-scheme"] });
