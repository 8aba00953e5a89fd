import { render } from "preact";
import { App } from "./App";
import { language } from "./i18n";
import { fitToViewport } from "./ui/viewport";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/text.css";
import "./styles/screens.css";
import "./styles/agents.css";
import "./styles/transcript.css";
import "./styles/dock.css";
import "./styles/policy.css";
import "./styles/review.css";

document.documentElement.lang = language;
fitToViewport();
render(<App />, document.body);
