-- A JSON array: the id of the device that paired or made this one, then the id of that device's maker, and so on.
-- It is empty for what the terminal made, and for what was made before format 2.
ALTER TABLE devices ADD COLUMN makers TEXT NOT NULL DEFAULT '[]';
