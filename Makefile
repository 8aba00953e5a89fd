REAL_AGENTS_CACHE ?= $(HOME)/.cache/longleash/real-agents
LONGLEASH := $(abspath $(or $(CARGO_TARGET_DIR),target))/debug/longleash
export REAL_AGENTS_CACHE LONGLEASH

NPM := npm --prefix web
TOOL := cd web && npx playwright test --config tools --project

.PHONY: test lint interop bench screenshots binary types browser

# The Rust tests, then the app's: its types, and its behaviour in a browser.
test: types browser
	cargo test --locked
	$(NPM) run check
	cd web && npx tsc --project tools
	$(NPM) test

lint: binary
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(NPM) run lint

# Real agents against a mock model, with no network. Linux x64 only.
interop: binary browser
	testkit/real-agents/install
	$(NPM) run interop

# How fast a long session opens, and how typing feels while an answer streams.
bench: binary browser
	$(TOOL) bench

# The README's pictures, in docs/screenshots.
screenshots: binary browser
	$(TOOL) screenshots

# Building also installs the app's packages. The test profile's binary serves, so nothing is compiled twice.
binary:
	cargo test --locked --no-run

types: binary
	"$(LONGLEASH)" openapi > web/openapi.json
	$(NPM) run types

browser: binary
	@[ -n "$$CHROMIUM" ] || command -v chromium > /dev/null || (cd web && npx playwright install chromium)
