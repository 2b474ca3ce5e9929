// Searching, the results, and what can be done with the open one.

import * as kept from "./kept.js";
import * as player from "./player.js";
import { $, ask, attempt, clock, copyOf, download, nameOf, say } from "./shared.js";

let latest = null; // The last search sent. The answer to any earlier one is dropped.

async function question() {
  const file = $("image").files[0];
  const picture = file && (await new Promise((done) => {
    Object.assign(new FileReader(), { onload: (event) => done(event.target.result) }).readAsDataURL(file);
  }));
  return {
    query: $("query").value.trim(),
    image: picture?.split(",")[1],
    exclude: $("exclude").value.trim() || undefined,
    folder: $("folder").value.trim() || undefined,
    region: $("region").value ? $("region").value.split(",").map(Number) : undefined,
  };
}

async function search(event) {
  event.preventDefault();
  const asked = (latest = await question());
  const filters = document.querySelector("details");
  filters.open = false;
  filters.classList.toggle("on", Boolean(asked.image ?? asked.exclude ?? asked.folder ?? asked.region));
  say("Searching…");
  const { found, moments } = await ask("search", asked);
  if (asked !== latest) return;
  say("");
  const matches = moments.filter((moment) => moment.score >= 0.5).length;
  $("summary").textContent = found ? `${matches} ${matches === 1 ? "match" : "matches"}, best first` : "Nothing matches well. These come nearest.";
  $("results").replaceChildren(...moments.map((moment) => card({ ...moment, region: asked.region }, asked)));
  if (found) $("results").firstElementChild.click();
}

function card(moment, asked) {
  const card = copyOf("result");
  card.querySelector("img").src = `api/videos/${moment.id}/thumbnail?start=${moment.start}&end=${moment.end}`;
  card.querySelector("b").textContent = nameOf(moment);
  card.querySelector(".when").textContent = `${clock(moment.start)} – ${clock(moment.end)}`;
  card.querySelector("meter").value = moment.score;
  card.title = `${moment.video}\nscore ${moment.score.toFixed(2)}`;
  card.classList.toggle("weak", moment.score < 0.5);
  card.onclick = attempt(() => {
    document.querySelector(".current")?.classList.remove("current");
    card.classList.add("current");
    card.focus();
    return player.open(moment, asked);
  });
  return card;
}

async function label(event) {
  const { verdict } = event.target.dataset;
  const { labels } = await ask("labels", { ...player.moment, boxes: [], verdict });
  say(`Marked as ${verdict}. The library has ${labels} ${labels === 1 ? "label" : "labels"} to train on.`);
}

async function start() {
  const library = await ask("library");
  kept.load(library);
  const hours = library.videos.reduce((sum, video) => sum + video.duration, 0) / 3600;
  $("summary").textContent = `${library.videos.length} videos, ${hours < 1 ? `${Math.ceil(60 * hours)} min` : `${hours.toFixed(1)} h`}`;
  const folders = new Set(library.videos.map((video) => video.video.slice(0, -nameOf(video).length - 1)));
  for (const folder of folders) $("folders").append(new Option(folder));
  for (const video of library.videos) $("videos").add(new Option(nameOf(video) + (video.online ? "" : " (offline)")));
  $("videos").onchange = attempt(async () => {
    const { id, video, duration } = library.videos[$("videos").selectedIndex - 1];
    $("videos").selectedIndex = 0;
    const asked = await question();
    await player.open({ id, video, query: asked.query, start: 0, end: Math.min(4, duration), boxes: [] }, asked, false);
  });
}

$("ask").onsubmit = attempt(search);
$("clear").onclick = () => ["exclude", "folder", "region", "image"].forEach((id) => ($(id).value = ""));
$("keep").onclick = () => kept.keep(player.moment);
$("download").onclick = attempt(async () => {
  const follow = $("follow").checked;
  if (follow && !player.moment.boxes.length) await player.track();
  await download("mp4", [{ ...player.moment, boxes: follow ? player.moment.boxes : [] }], follow);
});
for (const button of document.querySelectorAll("[data-verdict]")) button.onclick = attempt(label);
attempt(start)();
