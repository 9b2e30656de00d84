import { render } from "preact";
import { Explore } from "./Explore";
import { Workbench } from "./Workbench";
import { type Embedded, embedded } from "./embedded";
import { takeToken } from "./server";
import { Settings, useRoute } from "./state";
import type { Source } from "./types";
import { count } from "./words";
import "./style.css";

/** The explorer alone, on the data in the file that `kg view` wrote. */
function Viewer({ data, source }: { data: Embedded; source: Source }) {
  const [screen, values] = useRoute();
  const { facts, rejected, totals } = data;
  const holds = `This file holds ${facts.length.toLocaleString("en")} of ${count(totals.edges, "fact")}, and ${rejected.length.toLocaleString("en")} of ${count(totals.rejected, "rejected claim")}.`;
  return (
    <Settings.Provider
      value={{ source, isServed: false, mayChange: false, version: 0, changed: () => undefined }}
    >
      <header>
        <span class="brand">kg</span>
        <span class="title">{data.title}</span>
      </header>
      <main>
        <Explore values={screen ? values : { entity: data.start ?? undefined }} footer={holds} />
      </main>
    </Settings.Provider>
  );
}

const given = document.getElementById("data")?.textContent;
const root = document.body.appendChild(document.createElement("div"));
if (given) {
  const data = JSON.parse(given) as Embedded;
  render(<Viewer data={data} source={embedded(data)} />, root);
} else {
  takeToken();
  render(<Workbench />, root);
}
