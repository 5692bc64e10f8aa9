// Suggests concepts in the search boxes: an editable combobox with a list, as in the ARIA Authoring Practices.
// No option is active until the user moves to it, so Enter searches for the words as typed.
const PAUSE_MS = 150;
const SHORTEST = 2;
const status = document.getElementById("offered");

function optionFor({ term, synonym }, id) {
  const option = Object.assign(document.createElement("li"), { id, textContent: term });
  option.setAttribute("role", "option");
  option.dataset.term = term;
  if (synonym) option.append(" ", Object.assign(document.createElement("small"), { textContent: synonym }));
  return option;
}

function autocomplete(input) {
  const list = document.getElementById(input.getAttribute("aria-controls"));
  let active, timer, request;

  function activate(option) {
    active?.removeAttribute("aria-selected");
    active = option;
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
  }

  function show(offers) {
    activate(null);
    list.replaceChildren(...offers.map((offer, index) => optionFor(offer, `${list.id}-${index}`)));
    list.hidden = !offers.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
  }

  function cancelRequest() {
    clearTimeout(timer);
    request?.abort();
  }

  function close() {
    cancelRequest();
    show([]);
    status.textContent = "";
  }

  async function fetchOffers() {
    const typed = input.value.trim();
    if (typed.length < SHORTEST) return close();
    cancelRequest();
    const { signal } = (request = new AbortController());
    try {
      const reply = await fetch(`${input.dataset.offers}?${new URLSearchParams({ typed })}`, { signal });
      const { offers } = await reply.json();
      show(offers);
      status.textContent = `${offers.length || "No"} suggestion${offers.length === 1 ? "" : "s"}`;
    } catch {
      // The words can still be searched for as they are.
      if (!signal.aborted) close();
    }
  }

  function pick(option) {
    input.value = option.dataset.term;
    close();
  }

  input.addEventListener("input", () => {
    cancelRequest();
    activate(null);
    timer = setTimeout(fetchOffers, PAUSE_MS);
  });
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") close();
    else if (event.key === "Tab" && active) pick(active);
    else if (event.key === "Enter" && active) {
      event.preventDefault();
      pick(active);
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (list.hidden) fetchOffers();
      else if (event.key === "ArrowDown") activate(active?.nextElementSibling ?? list.firstElementChild);
      else activate(active?.previousElementSibling ?? list.lastElementChild);
    }
  });
  // Keeps the focus in the field, whose blur would close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]");
    if (option) pick(option);
  });
}

document.querySelectorAll("[data-offers]").forEach(autocomplete);
