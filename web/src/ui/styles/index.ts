// The stylesheets that both the app and the widget's panel load. Their order matters for the cascade.
import "./attachments.css";
import "./compose.css";
import "./base.css";
import "./controls.css";
import "./layout.css";
import "./text.css";
import "./screens.css";
import "./agents.css";
import "./transcript.css";
import "./dock.css";
import "./policy.css";
import "./review.css";
