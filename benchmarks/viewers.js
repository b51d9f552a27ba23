// Runs in a peer's page before its own scripts, and logs when the graph is shown and its boxes.

const nextFrame = () => new Promise(requestAnimationFrame);
const say = (time, boxes) => console.log(`graph shown: ${time} ${boxes}`);

/** Waits until `boxes` finds some, and then two frames, as tfnb's own clock does. */
async function whenPainted(boxes) {
  while (!boxes()?.length) await nextFrame();
  await nextFrame();
  await nextFrame();
  say(Date.now(), boxes().length);
}

/** Follows a path of selectors, each inside the shadow root of the last. */
function shadowRoot(...selectors) {
  return selectors.reduce((root, selector) => root?.querySelector(selector)?.shadowRoot, document);
}

const WATCHERS = {
  "Netron"() {
    // With this cookie it does not look up the user's country, and a beacon is its analytics.
    document.cookie = "consent=given";
    navigator.sendBeacon = () => true;
    whenPainted(() => document.querySelectorAll("body.default .graph-node"));
  },

  "TensorBoard"() {
    whenPainted(() => {
      const board = ["tf-graph-dashboard", "tf-graph-board"];
      const scene = [".container:not(.loading) tf-graph", "tf-graph-scene"];
      return shadowRoot(...board, ...scene)?.querySelectorAll("g.node");
    });
  },

  // Without a GPU, painting in WebGL takes far longer than any user would see. So the clock stops
  // when a worker has laid the graph out, and the page asks for the context to paint it in.
  "Model Explorer"() {
    localStorage.model_explorer_settings = JSON.stringify({ show_welcome_card: false });
    let boxes = 0;
    globalThis.Worker = class extends Worker {
      constructor(...options) {
        super(...options);
        this.addEventListener("message", ({ data }) => {
          boxes ||= data.modelGraph?.rootNodes.length;
        });
      }
    };
    const { getContext } = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (kind, ...options) {
      if (boxes && kind.startsWith("webgl")) say(Date.now(), boxes);
      return getContext.call(this, kind, ...options);
    };
  },
};

function watch(viewer) {
  WATCHERS[viewer]();
}
