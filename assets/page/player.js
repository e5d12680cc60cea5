// Runs once for each list of takes, with Gradio's `element` in scope. Cards come and go, so every
// listener sits on the list. One take sounds at a time, a playhead follows it, and a click seeks.

function interpolate(x, xs, ys) {
  const next = xs.findIndex((value) => value > x);
  if (next <= 0) return next === 0 ? ys[0] : ys.at(-1);
  const share = (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
  return ys[next - 1] + share * (ys[next] - ys[next - 1]);
}

function partsOf(card) {
  const svg = card.querySelector("svg");
  const [seconds, shares] = JSON.parse(card.dataset.timeline);
  const xs = shares.map((share) => Number(svg.dataset.left) + share * Number(svg.dataset.width));
  return { svg, seconds, xs, audio: card.querySelector("audio") };
}

function follow(card) {
  const { svg, seconds, xs, audio } = partsOf(card);
  let playhead = svg.querySelector(".playhead");
  if (!playhead) {
    playhead = svg.appendChild(document.createElementNS(svg.namespaceURI, "rect"));
    playhead.classList.add("playhead");
  }
  const draw = () => {
    const x = interpolate(audio.currentTime, seconds, xs);
    playhead.setAttribute("x", x);
    const roll = svg.parentElement;
    const left = (x / svg.viewBox.baseVal.width) * roll.scrollWidth;
    if (left < roll.scrollLeft || left > roll.scrollLeft + roll.clientWidth) roll.scrollLeft = left - 20;
    if (!audio.paused && card.isConnected) requestAnimationFrame(draw);
  };
  draw();
}

element.addEventListener(
  "play",
  ({ target }) => {
    for (const audio of document.querySelectorAll(".take audio")) {
      if (audio !== target) audio.pause();
    }
    follow(target.closest(".take"));
  },
  true,
);

element.addEventListener("click", (event) => {
  const card = event.target.closest(".take svg")?.closest(".take");
  if (!card) return;
  const { svg, seconds, xs, audio } = partsOf(card);
  if (!audio) return;
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  audio.currentTime = interpolate(x, xs, seconds);
  audio.play();
});
