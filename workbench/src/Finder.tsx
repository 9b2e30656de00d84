import { useId, useState } from "preact/hooks";
import { useLoad } from "./state";

export interface Choice {
  id: string;
  name: string;
  note?: string;
}

/** A search box whose results are chosen by arrows and Enter, or by a click. */
export function Finder({
  label,
  find,
  choose,
}: {
  label: string;
  find: (text: string) => Promise<Choice[]>;
  choose: (id: string) => void;
}) {
  const [text, setText] = useState("");
  const [at, setAt] = useState(0);
  const list = useId();
  const found = useLoad(() => (text.trim() ? find(text) : Promise.resolve([])), [text]);
  const choices = found.data ?? [];
  const pick = (choice?: Choice) => {
    if (!choice) return;
    setText("");
    choose(choice.id);
  };
  const press = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
    const typed = (event.target as HTMLInputElement).value;
    if (step !== undefined && choices.length) {
      event.preventDefault();
      setAt((at + step) % choices.length);
    }
    if (event.key === "Enter" && typed.trim()) void find(typed).then((now) => pick(now[at]));
    if (event.key === "Escape") setText("");
  };
  const isOpen = Boolean(text.trim() && choices.length);
  return (
    <div class="finder">
      <input
        role="combobox"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        aria-expanded={isOpen}
        aria-controls={list}
        aria-autocomplete="list"
        aria-activedescendant={isOpen ? `${list}-${at}` : undefined}
        value={text}
        onKeyDown={press}
        onBlur={() => setText("")}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setAt(0);
        }}
      />
      <ul id={list} role="listbox" aria-label="Matches" hidden={!isOpen}>
        {choices.map((choice, number) => (
          <li
            key={choice.id}
            id={`${list}-${number}`}
            role="option"
            aria-selected={number === at}
            onMouseDown={(event) => {
              event.preventDefault();
              pick(choice);
            }}
          >
            {choice.name} <span class="quiet">{choice.note}</span>
          </li>
        ))}
      </ul>
      {text.trim() && !found.isLoading && !choices.length && (
        <p class="none" role="status">
          {found.error?.message ?? "Nothing is called that."}
        </p>
      )}
    </div>
  );
}
