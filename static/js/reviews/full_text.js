import { isTyping } from "../keys.js";

// E puts the cursor in the field for another reason, and Escape takes it out.
// An ordinary shortcut only clicks, which would neither focus the field nor keep the letter out of it.
document.addEventListener("keydown", (event) => {
  const field = document.getElementById("own-reason");
  if (!field || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === field && event.key === "Escape") field.blur();
  else if (event.key.toLowerCase() === "e" && !isTyping(event)) {
    event.preventDefault();
    field.focus();
  }
});
