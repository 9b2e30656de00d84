import cytoscape from "cytoscape";
import fcose from "cytoscape-fcose";
import { useEffect, useRef, useState } from "preact/hooks";
import { entityAddress, factAddress } from "./facts";
import { address, go } from "./state";
import type { Claim, Fact } from "./types";
import { count, relationWords } from "./words";

cytoscape.use(fcose);

const PALETTE = [
  "#3f6fd8",
  "#e08a1e",
  "#1f9d78",
  "#b356c4",
  "#d8566b",
  "#2aa5c4",
  "#8a7a3c",
  "#6b7280",
];
const PIXELS_A_LINK = 11_000;
const STYLE: cytoscape.StylesheetJson = [
  {
    selector: "node",
    style: {
      label: "data(label)",
      width: "data(size)",
      height: "data(size)",
      "background-color": "data(colour)",
      "font-size": 13,
      color: "#17202e",
      "text-valign": "bottom",
      "text-margin-y": 4,
      "text-wrap": "wrap",
      "text-max-width": "120px",
      "text-outline-color": "#fbfcfe",
      "text-outline-width": 3,
      "border-width": 2,
      "border-color": "#fff",
    },
  },
  {
    selector: "edge",
    style: {
      label: "data(label)",
      width: 1.5,
      "curve-style": "bezier",
      "line-color": "#aab3c2",
      "target-arrow-color": "#aab3c2",
      "target-arrow-shape": "triangle",
      "font-size": 11,
      color: "#525c6e",
      "text-rotation": "autorotate",
      "text-events": "yes",
      "text-background-color": "#fbfcfe",
      "text-background-opacity": 1,
      "text-background-padding": "2px",
    },
  },
  {
    selector: "edge.doubted",
    style: {
      "line-style": "dotted",
      "line-color": "#c98a14",
      "target-arrow-color": "#c98a14",
      width: 2,
    },
  },
  {
    selector: "edge.disputed",
    style: { "line-color": "#c2410c", "target-arrow-color": "#c2410c" },
  },
  {
    selector: "edge.rejected",
    style: {
      "line-style": "dashed",
      "line-color": "#c8372d",
      "target-arrow-color": "#c8372d",
      color: "#a8261d",
    },
  },
  { selector: "node.chosen", style: { "font-weight": "bold", "border-color": "#17202e" } },
  {
    selector: "edge.chosen",
    style: { width: 3.5, "line-color": "#2450b8", "target-arrow-color": "#2450b8" },
  },
];

const seen: string[] = [];
function colourOf(type: string): string {
  if (!seen.includes(type)) seen.push(type);
  return PALETTE[seen.indexOf(type) % PALETTE.length]!;
}

interface End {
  id: string;
  name: string;
  type: string;
  to?: string;
}
interface Line {
  ends: [End, End];
  id: string;
  type: string;
  classes: string;
  to: string;
}

const end = (id: string | null, name: string, type: string | null): End => ({
  id: id ?? `unknown ${name}`,
  name,
  type: type ?? "untyped",
  to: id ? entityAddress(id) : undefined,
});

function linesOf(facts: Fact[], claims: Claim[]): Line[] {
  return [
    ...claims.map((claim, at): Line => ({
      ends: [
        end(claim.source_id, claim.source, claim.source_type),
        end(claim.target_id, claim.target, claim.target_type),
      ],
      id: `claim ${at}`,
      type: claim.type ?? "",
      classes: "rejected",
      to: address("explore", {
        entity: claim.source_id ?? claim.target_id ?? undefined,
        tab: "rejected",
      }),
    })),
    ...facts.map((fact): Line => ({
      ends: [
        end(fact.source, fact.source_name, fact.source_type),
        end(fact.target, fact.target_name, fact.target_type),
      ],
      id: fact.id,
      type: fact.type,
      classes: fact.disputed ? "disputed" : fact.status,
      to: factAddress(fact),
    })),
  ];
}

/** Stretch the layout over the frame in place of zooming, so that labels keep their size. */
function spread(cy: cytoscape.Core) {
  const points = cy.nodes().map((node) => ({ ...node.position() }));
  const along = (axis: "x" | "y", size: number, margin: number) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const scale = Math.min(3, (size - 2 * margin) / Math.max(1, high - low));
    return (value: number) => size / 2 + (value - (low + high) / 2) * scale;
  };
  const [x, y] = [along("x", cy.width(), 72), along("y", cy.height() - 24, 36)];
  cy.nodes().positions((_, at) => ({ x: x(points[at]!.x), y: y(points[at]!.y) }));
  cy.viewport({ zoom: 1, pan: { x: 0, y: 0 } });
}

export function Drawing({
  facts,
  claims = [],
  chosen = [],
}: {
  facts: Fact[];
  claims?: Claim[];
  chosen?: (string | undefined)[];
}) {
  const frame = useRef<HTMLDivElement>(null);
  const drawn = useRef<cytoscape.Core | null>(null);
  const [hidden, setHidden] = useState<string[]>([]);
  const [room, setRoom] = useState(0);
  const every = linesOf(facts, claims);
  const types = [...new Set(every.flatMap((line) => line.ends.map((one) => one.type)))].sort();
  const wanted = every.filter((line) => line.ends.every((one) => !hidden.includes(one.type)));
  const lines = wanted.slice(0, room);

  useEffect(() => {
    const cy = (drawn.current = cytoscape({
      container: frame.current,
      style: STYLE,
      minZoom: 0.4,
      maxZoom: 3,
      autounselectify: true,
    }));
    cy.on("tap", "node, edge", ({ target }) => {
      const to = (target as cytoscape.Singular).data("to") as string | undefined;
      if (to) go(to);
    });
    const watcher = new ResizeObserver(() => {
      cy.resize();
      setRoom(Math.max(8, Math.floor((cy.width() * cy.height()) / PIXELS_A_LINK)));
      spread(cy);
    });
    watcher.observe(frame.current!);
    return () => {
      watcher.disconnect();
      cy.destroy();
    };
  }, []);

  useEffect(() => {
    const cy = drawn.current!;
    const ends = new Map(lines.flatMap((line) => line.ends.map((one) => [one.id, one] as const)));
    cy.elements().remove();
    cy.add(
      [...ends.values()].map(({ id, name, type, to }) => {
        const degree = lines.filter((line) => line.ends.some((one) => one.id === id)).length;
        return {
          data: {
            id: `node ${id}`,
            label: name.length > 48 ? `${name.slice(0, 47)}…` : name,
            colour: colourOf(type),
            size: 12 + 6 * Math.sqrt(degree),
            to,
          },
        };
      }),
    );
    cy.add(
      lines.map(({ id, ends: [source, target], type, classes, to }) => ({
        data: {
          id,
          source: `node ${source.id}`,
          target: `node ${target.id}`,
          label: relationWords(type),
          to,
        },
        classes,
      })),
    );
    const options = {
      name: "fcose",
      animate: false,
      quality: "proof",
      idealEdgeLength: 130,
      nodeRepulsion: 30_000,
      nodeDimensionsIncludeLabels: true,
    };
    if (lines.length) cy.layout(options).run();
    spread(cy);
  }, [JSON.stringify(lines)]);

  useEffect(() => {
    drawn.current!.elements().forEach((one) => {
      one.toggleClass(
        "chosen",
        chosen.some((id) => id && [id, `node ${id}`].includes(one.id())),
      );
    });
  });

  const toggle = (type: string) =>
    setHidden(hidden.includes(type) ? hidden.filter((one) => one !== type) : [...hidden, type]);
  return (
    <div class="drawing">
      <div
        ref={frame}
        class="canvas"
        role="img"
        aria-label={`A drawing of ${count(lines.length, "fact")}, which are also listed`}
      />
      <div class="legend">
        {types.map((type) => (
          <label key={type}>
            <input
              type="checkbox"
              checked={!hidden.includes(type)}
              onChange={() => toggle(type)}
              style={{ accentColor: colourOf(type) }}
            />
            {relationWords(type)}
          </label>
        ))}
        {lines.length < wanted.length && (
          <span class="quiet">
            {lines.length} of {wanted.length} fit here
          </span>
        )}
      </div>
    </div>
  );
}
