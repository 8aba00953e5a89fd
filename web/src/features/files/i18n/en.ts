export const en = {
  title: "Files",
  location: "Location",
  find: "Find a file by name",
  emptyFolder: "This folder is empty",
  emptyFile: "This file is empty",
  truncated: (listed: number) => `Only ${listed.toLocaleString("en")} of this folder's entries are listed.`,
  earlierLines: "Show earlier lines",
  laterLines: "Show more lines",
  binary: "A binary file can't be shown",
  largePicture: "This picture is too large to show",
  brokenPicture: "This picture can't be read",
  special: { title: "This is not a regular file", detail: "Pipes, sockets and devices are never opened." },
  showAnyway: "Show it",
  refused: {
    secret_file: {
      title: "This file may hold secrets",
      detail: "Keys and passwords in it would be sent to this device, and shown on its screen.",
    },
    outside_project: {
      title: "This is outside the project",
      detail: "The path, or a link in it, leads elsewhere on your computer.",
    },
    forbidden: {
      title: "Longleash's own files are never shown",
      detail: "They hold its settings and its keys.",
    },
    not_found: {
      title: "There is no such file",
      detail: "It may have been moved or deleted, or may be in another folder.",
    },
  },
};
