REAL_AGENTS_CACHE ?= $(HOME)/.cache/longleash/real-agents
LONGLEASH := $(abspath $(or $(CARGO_TARGET_DIR),target))/debug/longleash
export REAL_AGENTS_CACHE LONGLEASH

NPM := npm --prefix web

.PHONY: test lint interop binary types browser

# The Rust tests, then the app's: its types, and its behaviour in a browser.
test: types browser
	cargo test --locked
	$(NPM) run check
	$(NPM) test

lint: binary
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(NPM) run lint

# Real agents against a mock model, with no network. Linux x64 only.
interop: binary browser
	testkit/real-agents/install
	$(NPM) run interop

# Building also installs the app's packages. The test profile's binary serves, so nothing is compiled twice.
binary:
	cargo test --locked --no-run

types: binary
	"$(LONGLEASH)" openapi > web/openapi.json
	$(NPM) run types

browser: binary
	@[ -n "$$CHROMIUM" ] || command -v chromium > /dev/null || (cd web && npx playwright install chromium)
