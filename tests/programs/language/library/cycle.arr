-- A file cannot import itself, by whatever path.
-- ==
-- error: import cycle: .*cycle\.arr imports itself

import "../library/cycle"
