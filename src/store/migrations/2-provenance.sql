-- A JSON array: the id of the device that paired or made this one, then the id of that device's maker, and so on.
-- It is empty for what the terminal made, and for what was made before format 2.
ALTER TABLE devices ADD COLUMN makers TEXT NOT NULL DEFAULT '[]';

-- The top of the repository that the turn ran in, once its session has moved. The paths in its tool calls start there.
ALTER TABLE turns ADD COLUMN repository TEXT;
