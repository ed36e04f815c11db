// A button that changes the model, after asking.
import { confirmChange } from "../dialogs.js";
import { button } from "../parts.js";

export function managing({ access }) {
  return access.manage ? {} : { disabled: true, title: "This needs HEADRACE_TOKEN" };
}

export function changeButton(model, { label, act, ...change }) {
  async function actAndRefresh() {
    const told = await act();
    model.changed();
    return told;
  }
  const ask = () => confirmChange({ ...change, act: actAndRefresh });
  return button(change.verb, ask, { "aria-label": label, ...managing(model) });
}
