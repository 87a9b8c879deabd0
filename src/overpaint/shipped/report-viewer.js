// One image, large, with all that is known of it.

const viewer = byId("viewer"), stage = byId("stage"), MOST_ZOOM = 16;
let viewed = null, zoom = 1;

function addFacts(parent, facts) {
  const list = add(parent, "dl");
  for (const [name, value] of Object.entries(facts)) {
    if (value === null) continue;
    add(list, "dt", "", name);
    add(list, "dd", "", value);
  }
}

function addLegend(row) {
  const legend = byId("legend"), addKey = (kind, text) => add(legend, "span", "", text).prepend(add(legend, "i", kind));
  legend.replaceChildren();
  if (!row.picture) return;
  if (row.picture.heat) addKey("heat", "Marked as made by AI, from likely to nearly certain");
  else add(legend, "span", "", "The map marks no part of this image.");
  if (row.picture_box) addKey("place", "The picture that was judged");
  if (row.objects.length) addKey("object", "An object that seems not to belong");
}

function addCopies(panel, row) {
  add(panel, "h3", "", "Copies");
  if (!row.copies.length) return add(panel, "p", "faint", "None on this page.");
  add(panel, "p", "faint", "The best copy is the largest, and usually keeps the most evidence. A retouched version may count as a copy.");
  const list = add(panel, "ol"), MOST = 20;
  for (const [place, copy] of row.copies.slice(0, MOST).entries()) {
    const item = add(list, "li", copy.standing);
    if (copy === row) add(item, "span", "", "This file");
    else addLink(item, copy);
    add(item, "span", "faint", ` ${copy.width} × ${copy.height}${place ? "" : ", the best copy"} `);
    add(item, "span", "badge", copy.standing);
  }
  if (row.copies.length > MOST) add(list, "li", "faint", `And ${row.copies.length - MOST} more.`);
}

function fillPanel(row) {
  const panel = Object.assign(byId("panel"), { className: row.standing, scrollTop: 0 });
  panel.replaceChildren();
  panel.dataset.index = row.index;
  add(panel, "span", "badge", row.standing);
  add(panel, "h2", "", row.name).id = "title";
  add(panel, "p", "", row.why);
  if (row.read_problem) add(panel, "p", "faint", `The latest scan could not read it: ${row.read_problem}.`);
  addObjects(panel, row);
  addScale(panel, row);

  add(panel, "h3", "", "Your decision");
  addChoices(panel, row);
  const note = Object.assign(add(panel, "textarea"), { ariaLabel: "Note", placeholder: "Add a note", disabled: !row.sha256 });
  note.addEventListener("input", () => change(row, { note: note.value }));
  showDecision(panel);

  add(panel, "h3", "", "The file");
  const bytes = row.file_size ? `, ${Math.ceil(row.file_size / 1000).toLocaleString("en")} kB` : "";
  addFacts(panel, {
    "Size": row.width && `${row.width} × ${row.height} px${bytes}`, "Declares": row.width && (row.declared ?? "no origin"),
    "Certificate": row.certificate_problem, "Camera": row.camera, "Software": row.software, "Label": row.label,
    "SHA-256": row.sha256,
  });
  addCopies(panel, row);

  const details = add(panel, "details");
  add(details, "summary", "", "Details");
  addFacts(details, {
    "Pixels": row.verdict && `${row.verdict}. ${row.reason}`, "Score": row.score, "p-value": row.p_value,
    "Measured": row.details, "Best fit": row.family, "Scanned": data.scans[row.scan_id].about,
  });
}

function showViewer(row) {
  const last = viewed;
  viewed = row;
  if (!row) {
    viewer.close();
    return last && document.querySelector(`li[data-index="${last.index}"] h2 button`)?.focus();
  }
  stage.replaceChildren();
  if (row.picture) addFrame(stage, row);
  else add(stage, "p", "faint", "This page holds no picture of this file. `overpaint report PATH --pictures all --to FILE` makes one that does.");
  addLegend(row);
  fillPanel(row);
  const place = matching.indexOf(row);
  byId("place").value = place < 0 ? "" : `${(place + 1).toLocaleString("en")} of ${matching.length.toLocaleString("en")}`;
  byId("previous").disabled = place < 1;
  byId("next").disabled = place < 0 || place === matching.length - 1;
  if (!viewer.open) viewer.showModal();
  if (!viewer.contains(document.activeElement) || document.activeElement.disabled) stage.focus();
  zoomTo(1);
}

/** The point under the pointer, or else the centre, stays where it is. */
function zoomTo(wanted, pointer) {
  const frame = stage.querySelector(".frame");
  if (!frame) return;
  const view = stage.getBoundingClientRect(), before = frame.getBoundingClientRect();
  const x = pointer?.clientX ?? view.left + view.width / 2, y = pointer?.clientY ?? view.top + view.height / 2;
  frame.style.setProperty("--zoom", (zoom = Math.min(MOST_ZOOM, Math.max(1, wanted))));
  const after = frame.getBoundingClientRect(), factor = after.width / before.width;
  stage.scrollBy(after.left + (x - before.left) * factor - x, after.top + (y - before.top) * factor - y);
}

function step(by) {
  const place = matching.indexOf(viewed);
  if (place >= 0 && matching[place + by]) openViewer(matching[place + by]);
}

const CLICKS = {
  previous: () => step(-1), next: () => step(1), close: () => history.back(),
  farther: () => zoomTo(zoom / 1.5), closer: () => zoomTo(zoom * 1.5), fit: () => zoomTo(1),
};
for (const [id, act] of Object.entries(CLICKS)) byId(id).addEventListener("click", act);
viewer.addEventListener("close", () => viewed && !viewer.open && history.back());  // by Escape
stage.addEventListener("dblclick", (event) => zoomTo(zoom > 1 ? 1 : 3, event));
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomTo(zoom * Math.exp(-event.deltaY / 400), event);
}, { passive: false });
stage.addEventListener("mousemove", ({ buttons, movementX, movementY }) => buttons && stage.scrollBy(-movementX, -movementY));
