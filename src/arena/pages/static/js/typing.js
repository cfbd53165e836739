/** Whether a key press would write a character, if a text box had the focus. @param {KeyboardEvent} event */
export function isCharacter({ key, ctrlKey, metaKey, altKey }) {
  return [...key].length === 1 && !(ctrlKey || metaKey || altKey);
}

/** Puts what was typed outside its box into it. @param {HTMLInputElement | HTMLTextAreaElement} box @param {string} text */
export function typeInto(box, text) {
  box.focus();
  box.setRangeText(text, box.value.length, box.value.length, "end");
  box.dispatchEvent(new Event("input"));
}
