const CIRCLE = "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14z";

const PATHS = {
  computer: "M4.5 4.5h11v8.5h-11zM2.5 16h15",
  inbox: "M3 11l2-6.5h10l2 6.5v4.5H3zM3 11h4l1 2h4l1-2h4",
  scan: "M3.5 7V3.5H7M13 3.5h3.5V7M16.5 13v3.5H13M7 16.5H3.5V13M6 10h8",
  shareSheet: "M7 8H5v9h10V8h-2M10 12V2.5M7.5 5L10 2.5 12.5 5",
  browserMenu: "M10 4.5v.6M10 9.7v.6M10 14.9v.6",
  back: "M12.5 4l-6 6 6 6",
  forward: "M8 5l5 5-5 5",
  down: "M5 8l5 5 5-5",
  up: "M10 16V4M5 9l5-5 5 5",
  plus: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  circle: CIRCLE,
  done: `${CIRCLE}M7 10.2l2 2 4-4.4`,
  current: `${CIRCLE}M10 8.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z`,
  info: `${CIRCLE}M10 9.5v4M10 6.6v.1`,
  warning: "M10 3.5l7.5 13h-15zM10 8.5v3.5M10 14.3v.1",
  failed: `${CIRCLE}M7.7 7.7l4.6 4.6M12.3 7.7l-4.6 4.6`,
  absent: `${CIRCLE}M7 10h6`,
  copy: "M7.5 7.5h9v9h-9zM12.5 7.5v-4h-9v9h4",
  agent:
    "M5 6.5h10A1.5 1.5 0 0 1 16.5 8v6.5A1.5 1.5 0 0 1 15 16H5a1.5 1.5 0 0 1-1.5-1.5V8A1.5 1.5 0 0 1 5 6.5zM10 6.5v-3M7.5 10.5V12M12.5 10.5V12",
  plug: "M7.5 2.5v4M12.5 2.5v4M5 6.5h10V9a5 5 0 0 1-10 0zM10 14v3.5",
  pulse: "M2.5 10.5h3.3L8 4.5l4 11 2.2-5h3.3",
  square: "M6 6h8v8H6z",
  sliders:
    "M3 6.5h7M14 6.5h3M3 13.5h3M10 13.5h7M12 4.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM8 11.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  phone:
    "M7 2.5h6A1.5 1.5 0 0 1 14.5 4v12a1.5 1.5 0 0 1-1.5 1.5H7A1.5 1.5 0 0 1 5.5 16V4A1.5 1.5 0 0 1 7 2.5zM9 14.8h2",
  folder: "M3 5.5a1 1 0 0 1 1-1h3.5l2 2H16a1 1 0 0 1 1 1v7a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1z",
  shield: "M10 2.8l6 2.2v4.5c0 3.8-2.4 6.4-6 7.7-3.6-1.3-6-3.9-6-7.7V5z",
  changes: "M5 3h6.5L15 6.5V17H5zM10 7v4M8 9h4M8 13.8h4",
  undo: "M7.5 4L4 7.5 7.5 11M4 7.5h8a4.25 4.25 0 0 1 0 8.5H8",
  fork: "M6 3.5v13M6 12.5c0-4 8-2 8-7.5M11.5 7L14 4.5 16.5 7",
  comment: "M3.5 4.5h13v9h-7L6 16.5v-3H3.5z",
  history: `${CIRCLE}M10 6v4l2.8 1.8`,
  read: "M5 3h6.5L15 6.5V17H5zM8 10h4M8 13h4",
  edit: "M4 16l.8-3.6 8.7-8.7 2.8 2.8-8.7 8.7zM11.7 5.5l2.8 2.8",
  delete: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 10.5h7.6L14.5 6",
  move: "M3.5 10h13M12 5.5l4.5 4.5-4.5 4.5",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4",
  execute: "M4 6l4 4-4 4M10.5 14.5H16",
  think: "M7.5 13.5c0-1.8-2.3-2.7-2.3-5.7a4.8 4.8 0 0 1 9.6 0c0 3-2.3 3.9-2.3 5.7zM8.3 16.5h3.4",
  fetch: `${CIRCLE}M3 10h14M10 3c-3.5 4-3.5 10 0 14 3.5-4 3.5-10 0-14z`,
  switch_mode: "M4 7h12l-3-3M16 13H4l3 3",
  other: "M10 3l6 3.5v7L10 17l-6-3.5v-7zM4 6.5l6 3.5 6-3.5M10 10v7",
  question: `${CIRCLE}M7.9 8.2a2.1 2.1 0 1 1 3.2 1.8c-.7.4-1.1.8-1.1 1.5M10 13.7v.1`,
  attach:
    "M15.8 9.6l-5.6 5.6a3.6 3.6 0 0 1-5.1-5.1l6-6a2.4 2.4 0 0 1 3.4 3.4l-5.9 5.9a1.2 1.2 0 0 1-1.7-1.7l5.3-5.3",
  lower: "M10 4v12M5 11l5 5 5-5",
  retry: "M16 10a6 6 0 1 1-2-4.5M14.5 2.5v3.5H11",
  archive: "M3 4h14v3.5H3zM4.5 7.5V16h11V7.5M8.3 10.5h3.4",
  pick: "M8 8l9 3.3-4 1.7-1.7 4zM6 16H4.5A1.5 1.5 0 0 1 3 14.5v-10A1.5 1.5 0 0 1 4.5 3h10A1.5 1.5 0 0 1 16 4.5V6",
  external: "M11.5 4H16v4.5M16 4l-7 7M8 5H4v11h11v-4",
  save: "M10 3v9.5M6 9l4 4 4-4M4 16.5h12",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
