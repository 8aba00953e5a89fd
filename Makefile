REAL_AGENTS_CACHE ?= $(HOME)/.cache/longleash/real-agents
STACKS_CACHE ?= $(HOME)/.cache/longleash/stacks
STACKS ?= $(notdir $(patsubst %/package.json,%,$(wildcard testkit/stacks/*/package.json)))
MCP_CLIENT_VENV ?= $(HOME)/.cache/longleash/mcp-client
CONFORMANCE_CACHE ?= $(HOME)/.cache/longleash/conformance
MCP_PROXY_CACHE ?= $(HOME)/.cache/longleash/mcp-proxy
PEERS_CACHE ?= $(HOME)/.cache/longleash/peers
TOOLS_CACHE ?= $(HOME)/.cache/longleash/tools
FUZZ_SECONDS ?= 300
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
LONGLEASH := $(TARGET)/debug/longleash
RELEASE := LONGLEASH="$(TARGET)/release/longleash"
export REAL_AGENTS_CACHE STACKS_CACHE STACKS MCP_CLIENT_VENV CONFORMANCE_CACHE TOOLS_CACHE LONGLEASH

NPM := npm --prefix web
TOOL := cd web && npx playwright test --config tools --project

.PHONY: test test-system lint lint-python lint-macos lint-workflows
.PHONY: interop stacks conformance fuzz package screenshots binary release kits types browser mcp-client
.PHONY: bench bench-scale bench-soak bench-fence bench-echo bench-gateway bench-relay bench-app

# Every test that needs only Rust, Node, Python and git. docs/testing.md describes these targets.
test: types browser mcp-client
	testkit/cargo-test
	$(NPM) run check
	cd web && npx tsc --project tools
	$(NPM) test

# The tests that need Linux, its namespaces, or servers such as nginx, and other browsers. `.ci/run` installs those.
test-system: binary browser
	testkit/cargo-test --test system
	testkit/schemathesis/run
	$(NPM) run fence
	$(NPM) run github
	$(NPM) run proxies
	$(NPM) run relay
	$(NPM) run engines

# `--all-targets` leaves out the system tests, as a plain `cargo test` does.
lint: binary lint-python
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test system -- -D warnings
	$(NPM) run lint

lint-python:
	.ci/lint-python

# Clippy for Apple silicon, run on Linux x64. It needs micromamba.
lint-macos:
	.ci/lint-macos "$(TARGET)/macos"

# It needs micromamba.
lint-workflows:
	.ci/lint-workflows

# Real agents against a mock model, with no network; INTEROP="presets phone" chooses some files. Linux x64 only.
# AGENTS="claude-acp claude" installs only those.
interop: binary browser
	testkit/real-agents/install $(AGENTS)
	$(NPM) run interop -- $(INTEROP)

# The widget in real apps, with no network; STACKS="react nuxt-3" chooses some. Linux x64 only.
stacks: binary browser
	testkit/real-agents/install claude-acp claude
	testkit/stacks/install $(STACKS)
	$(NPM) run stacks

# The official MCP conformance suite, on the gateway and its OAuth client, with no network. Linux x64 only.
conformance: binary mcp-client
	testkit/conformance/install
	testkit/conformance/run

# Each parser of ours for FUZZ_SECONDS, then the API. It needs `cargo install cargo-fuzz`.
fuzz: binary
	cp Cargo.lock .fuzz
	for name in $(notdir $(wildcard .fuzz/seeds/*)); do mkdir -p .fuzz/corpus/$$name && \
		cargo fuzz run --fuzz-dir .fuzz --sanitizer none --codegen-units 16 $$name .fuzz/corpus/$$name .fuzz/seeds/$$name \
			-- -max_total_time=$(FUZZ_SECONDS) || exit; done
	testkit/schemathesis/run --long $(FUZZ_SECONDS)

# The benchmarks of docs/speed.md.
bench: release
	benches/peers.py --install "$(PEERS_CACHE)"
	$(RELEASE) benches/peers.py --peers "$(PEERS_CACHE)"

bench-scale bench-soak bench-relay: bench-%: release
	$(RELEASE) benches/$*.py

bench-fence bench-echo: bench-%: release
	testkit/real-agents/install
	testkit/real-agents/offline $(RELEASE) benches/$*.py

bench-gateway: release
	cargo install --locked mcp-proxy@0.6.0 --no-default-features --features protocol-2026-07-28 --root "$(MCP_PROXY_CACHE)"
	$(RELEASE) MCP_PROXY="$(MCP_PROXY_CACHE)/bin/mcp-proxy" benches/gateway.py

bench-app: binary browser
	$(TOOL) bench

# A crate with the app bundled in it, in target/package. Git ignores the bundle, so cargo takes it for a change.
package:
	$(NPM) ci --include=dev --ignore-scripts
	$(NPM) run build
	cargo package --locked --allow-dirty --no-verify

# The pictures of the README and the guide, in docs/screenshots.
screenshots: binary browser
	$(TOOL) screenshots

# Building also installs the app's packages. The test profile's binary is used throughout, so nothing is compiled twice.
binary:
	cargo test --locked --no-run

kits: mcp-client
	web/tests/engines/run --install
	testkit/real-agents/install $(AGENTS)
	testkit/stacks/install $(STACKS)

release:
	cargo build --locked --release

# Generates the app's API types. They are kept outside web/src, where a change would rebuild the binary.
types: binary
	"$(LONGLEASH)" openapi > web/openapi.json
	$(NPM) run types

browser: binary
	@web/tests/install-browser

# Python's official MCP client. The copy of its pins says that they were installed.
mcp-client:
	@cmp -s testkit/mcp-client/requirements.txt "$(MCP_CLIENT_VENV)/requirements.txt" || { \
		python3 -m venv "$(MCP_CLIENT_VENV)" && \
		"$(MCP_CLIENT_VENV)/bin/pip" install --quiet --requirement testkit/mcp-client/requirements.txt && \
		cp testkit/mcp-client/requirements.txt "$(MCP_CLIENT_VENV)"; }
