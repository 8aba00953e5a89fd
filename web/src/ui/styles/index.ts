// What both the app and the widget's panel start with, in the order of the cascade.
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
