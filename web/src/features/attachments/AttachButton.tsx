import { useRef } from "preact/hooks";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";

export function AttachButton({ onFiles }: { onFiles(files: File[]): void }) {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton icon="attach" label={t.attachments.add} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          onFiles([...(currentTarget.files ?? [])]);
          // Clear the input, or picking the same file again would fire no change event.
          currentTarget.value = "";
        }}
      />
    </>
  );
}
