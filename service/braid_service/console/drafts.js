// Unsaved work. It outlasts a reload or a look at another view, and belongs to one browser tab.

export const readDraft = (name) => JSON.parse(sessionStorage.getItem(`draft ${name}`));
export const keepDraft = (name, draft) =>
  sessionStorage.setItem(`draft ${name}`, JSON.stringify(draft));
export const dropDraft = (name) => sessionStorage.removeItem(`draft ${name}`);
