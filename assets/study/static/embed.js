// Puts a study in a frame on any page: <script src=".../embed.js" data-study="NAME"></script>
// It passes on the page's query string, for Prolific, and remembers where the listener was.
{
  const script = document.currentScript;
  const link = new URL(`../${script.dataset.study}${location.search}`, script.src);
  const key = `ritornello-frame-${link.origin}${link.pathname}`;
  const frame = Object.assign(document.createElement("iframe"), {
    title: "A listening study",
    name: localStorage.getItem(key) ?? "",
    src: link.href,
    style: "width: 100%; height: 85vh; border: 0",
  });
  addEventListener("message", ({ source, origin, data }) => {
    if (source === frame.contentWindow && origin === link.origin) localStorage.setItem(key, data);
  });
  script.after(frame);
}
