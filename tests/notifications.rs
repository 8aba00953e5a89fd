//! Push and the webhook, and another computer's app. The app's own tests check the signature and the service worker.

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::agreement::{self, ECDH_P256, PrivateKey, UnparsedPublicKey};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::resuming::{next_week, out_of_quota};
use crate::testkit::*;

const SECRET: [u8; 32] = [7; 32];
const AUTH: [u8; 16] = [9; 16];

fn browser_key() -> PrivateKey {
    PrivateKey::from_private_key(&ECDH_P256, &SECRET).unwrap()
}

fn subscribe(phone: &Api, endpoint: &str, settings: Value) -> u16 {
    let key = browser_key().compute_public_key().unwrap();
    let keys = json!({"p256dh": BASE64_URL_SAFE_NO_PAD.encode(key), "auth": BASE64_URL_SAFE_NO_PAD.encode(AUTH)});
    let mut body = json!({"endpoint": endpoint, "keys": keys, "app": "https://app.example", "language": "en", "private": false, "allowButton": false});
    body.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    phone.call("PUT", "/v1/push", &body).0
}

/// Decrypts the next push as a browser does, by the steps in section 3.4 of RFC 8291.
fn pushed(service: &Receiver) -> Value {
    let mac = |key: &[u8], parts: &[&[u8]]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), &parts.concat());
    let body = service.next().body;
    let (salt, sender, mut record) = (&body[..16], &body[21..86], body[86..].to_vec());
    let (browser, peer) = (browser_key(), UnparsedPublicKey::new(&ECDH_P256, sender));
    let shared = agreement::agree(&browser, peer, (), |secret| Ok(mac(&AUTH, &[secret]))).unwrap();
    let public = browser.compute_public_key().unwrap();
    let material = mac(shared.as_ref(), &[b"WebPush: info\0", public.as_ref(), sender, &[1]]);
    let derive = |info: &[u8]| mac(mac(salt, &[material.as_ref()]).as_ref(), &[info, &[0, 1]]);
    let key = UnboundKey::new(&AES_128_GCM, &derive(b"Content-Encoding: aes128gcm").as_ref()[..16]).unwrap();
    let nonce = Nonce::try_assume_unique_for_key(&derive(b"Content-Encoding: nonce").as_ref()[..12]).unwrap();
    let plain = LessSafeKey::new(key).open_in_place(nonce, Aad::empty(), &mut record).unwrap();
    serde_json::from_slice(plain.strip_suffix(&[2]).unwrap()).unwrap()
}

fn subscribed(statuses: &[u16], settings: Value) -> (Computer, Receiver, Api) {
    let service = Receiver::answering(statuses);
    let computer = Computer::with_agent("", &format!("[push]\nservices = ['{}']", service.origin));
    let phone = computer.api_with(computer.output(&["token", "create", "--scope", "device", "--name", "phone"]).trim());
    assert_eq!(subscribe(&phone, &format!("{}/secret-path", service.origin), settings), 204);
    (computer, service, phone)
}

#[test]
fn an_approval_a_question_an_end_a_failure_and_a_looser_rule_are_pushed() {
    let (computer, service, _phone) = subscribed(&[], json!({}));
    let session = computer.session();
    let read = json!({"kind": "read", "locations": [{"path": computer.work.join("a")}]});
    let question = json!({"mode": "form", "message": "Which?", "requestedSchema": {}});
    session.prompt(json!([
        ["ask", read],
        ["ask", shell("make")],
        ["call", "elicitation/create", question],
        ["say", "\nDone ✔️"]
    ]));
    for (kind, body, actions) in [("approval", "make", json!(["deny"])), ("question", "Which?", json!([]))] {
        let (message, approval) = (pushed(&service), computer.next_approval());
        assert_eq!((&message["longleash"]["kind"], &message["notification"]["body"]), (&json!(kind), &json!(body)));
        assert_eq!((&message["longleash"]["actions"], &message["app_badge"]), (&actions, &json!(1)));
        assert!(text(&message["notification"]["navigate"]).ends_with(&format!(
            "/{}/{}",
            session.id,
            text(&approval["id"])
        )));
        computer.answer(&approval, "allow");
    }
    let end = pushed(&service);
    assert_eq!([&end["longleash"]["kind"], &end["notification"]["body"]], ["finished", "Done ✔️"]);
    session.turn(json!([["exit", 3]]));
    assert_eq!(pushed(&service)["longleash"]["kind"], "failed");
    computer.output(&["policy", "add", "allow", "--command", "ls"]);
    assert_eq!(pushed(&service)["notification"]["body"], "+ allow `ls`");
}

#[test]
fn allow_is_a_button_only_by_choice_and_for_a_short_plain_line() {
    let (computer, service, phone) = subscribed(&[], json!({"allowButton": true}));
    let session = computer.session();
    let long = "한".repeat(5000);
    for (id, command) in ["make test", "make\nrm x", "make \u{202e}x", "cat .env", &long].into_iter().enumerate() {
        session.prompt(json!([["post", id, shell(command)], ["sleep", 100]]));
        let message = pushed(&service);
        assert_eq!(message["longleash"]["actions"], if id == 0 { json!(["deny", "allow"]) } else { json!(["deny"]) });
        assert_eq!(computer.reply(&computer.next_approval(), json!({"decision": "allow", "ifCommand": "other"})), 409);
        session.act("cancel");
    }
    subscribe(
        &phone,
        &format!("{}/a", service.origin),
        json!({"allowButton": true, "private": true, "language": "ko"}),
    );
    session.prompt(json!([["ask", shell("make secret")]]));
    let message = pushed(&service);
    assert_eq!(message["notification"]["title"], "승인이 필요합니다");
    assert!(!message.to_string().contains("make"), "{message}");
}

#[test]
fn a_device_that_looks_at_the_session_is_told_only_of_what_still_waits_when_it_leaves() {
    let (computer, service, phone) = subscribed(&[], json!({}));
    let (watched, other) = (computer.session(), computer.session());
    let look_at = |session: Value| phone.expect(204, "POST", "/v1/presence", &json!({"session": session}));
    look_at(json!(watched.id));
    watched.turn(json!([["say", "unpushed"]]));
    watched.prompt(json!([["ask", shell("make")]]));
    computer.next_approval();
    look_at(json!(watched.id));
    other.turn(json!([["say", "elsewhere"]]));
    assert_eq!(pushed(&service)["notification"]["body"], "elsewhere");
    look_at(Value::Null);
    assert_eq!(pushed(&service)["notification"]["body"], "make");
}

#[test]
fn a_busy_service_is_tried_again_a_refusal_is_shown_and_a_dead_subscription_dropped() {
    let (computer, service, phone) = subscribed(&[503, 201, 302, 410], json!({}));
    computer.session().turn(json!([["say", "twice"]]));
    assert_eq!(pushed(&service), pushed(&service));
    let test = || phone.expect(200, "POST", "/v1/push/test", &Value::Null);
    let receipt = test();
    assert_eq!([&receipt["ok"], &receipt["detail"]], [&json!(false), &json!("127.0.0.1 answered 302 Found. reason")]);
    assert_eq!(phone.get("/v1/push")["subscribed"], true);
    assert_has(text(&test()["detail"]), "410");
    assert_eq!(phone.get("/v1/push")["subscribed"], false);

    assert_eq!(subscribe(&phone, &format!("{}/a", service.origin), json!({"keys": {"p256dh": "a", "auth": "b"}})), 422);
    assert!(!computer.log().contains("secret-path"));
}

#[test]
fn a_usage_limit_says_when_it_resets_and_offers_to_go_on_then() {
    let ((computer, service, phone), reset) = (subscribed(&[], json!({"private": true})), next_week());
    let session = computer.session();
    session.turn(out_of_quota(reset));
    let message = pushed(&service);
    let ours = &message["longleash"];
    assert_eq!(
        [&ours["kind"], &ours["resetsAt"], &ours["actions"]],
        [&json!("usage_limit"), &json!(reset), &json!(["resume"])]
    );
    assert_eq!([&message["app_badge"], &ours["approvals"]], [1, 0]);
    assert_has(text(&message["notification"]["body"]), "Resets in 16");
    phone.expect(202, "POST", &session.path("/resume"), &json!({"notBefore": ours["resetsAt"]}));
    assert_eq!(session.state()["queue"][0]["notBefore"], json!(reset));

    computer.configure(&format!("[webhook]\nurl = '{}'\nformat = 'json'", service.origin));
    phone.expect(204, "DELETE", "/v1/push", &Value::Null);
    session.turn(out_of_quota(reset));
    let posted: Value = serde_json::from_slice(&service.next().body).unwrap();
    assert_eq!([&posted["kind"], &posted["resetsAt"]], [&json!("usage_limit"), &json!(reset)]);
}

#[test]
fn a_turn_that_the_agent_began_is_pushed_at_its_end() {
    let (computer, service, _phone) = subscribed(&[], json!({}));
    let gate = computer.gate("late");
    computer.session().turn(json!([["say", "Begun"], background(&gate, json!(["say", "All done"]))]));
    assert_eq!(pushed(&service)["notification"]["body"], "Begun");
    open_gate(&gate);
    let end = pushed(&service)["notification"].take();
    assert_has(text(&end["title"]), "Background work finished");
    assert_eq!(end["body"], "All done");
}

#[test]
fn a_restart_neither_loses_a_notification_nor_repeats_or_causes_one() {
    let (computer, service, phone) = subscribed(&[], json!({}));
    let (asking, watched, gate) = (computer.session(), computer.session(), computer.gate("end"));
    let next = || pushed(&service)["notification"]["body"].take();
    asking.prompt(json!([["post", 1, shell("make")], ["until", gate], ["say", "Last"]]));
    assert_eq!(next(), "make");
    // This one is held back, since the phone may still be showing the session.
    phone.expect(204, "POST", "/v1/presence", &json!({"session": watched.id}));
    watched.turn(json!([["say", "Held back"]]));
    computer.output(&["restart"]);
    assert_eq!(next(), "Held back");
    computer.output(&["restart"]);
    computer.answer(&computer.next_approval(), "allow");
    open_gate(&gate);
    assert_eq!(next(), "Last");
}

#[test]
fn only_https_goes_through_the_proxy() {
    let (proxy, nearby) = (Receiver::answering(&[403]), Receiver::answering(&[200]));
    let mut computer = Computer::new();
    let mut serve = computer.command(&["serve"]);
    serve.envs([("HTTPS_PROXY", &proxy.origin), ("HTTP_PROXY", &proxy.origin)]);
    computer.start_as(serve);

    computer.configure(&format!("[webhook]\nurl = '{}/my-topic'", nearby.origin));
    computer.output(&["webhook-test"]);
    assert_eq!(nearby.next().path, "/my-topic");
    computer.configure("[webhook]\nurl = 'https://ntfy.invalid/my-topic'");
    computer.complaint(&["webhook-test"]);
    assert_eq!(proxy.next().path, "ntfy.invalid:443");
}

#[test]
fn the_webhook_suits_ntfy_and_keeps_its_secrets() {
    let ntfy = Receiver::answering(&[403]);
    let computer =
        Computer::with_agent("", "[webhook]\nurl = { secret = 'url' }\ntoken = { secret = 'token' }\nlanguage = 'ko'");
    for (name, value) in [("url", format!("{}/my-topic", ntfy.origin)), ("token", "tk_1".into())] {
        assert!(finish(computer.spawn(&["secret", "set", name], &value)).succeeded);
    }
    assert_eq!(computer.complaint(&["webhook-test"]), "127.0.0.1 answered 403 Forbidden. reason\n");
    ntfy.next();

    let session = computer.session();
    computer.api().expect(200, "PATCH", &session.path(""), &json!({"title": "로그인: fix"}));
    session.prompt(json!([["ask", shell("make")]]));
    let Received { path, headers, body } = ntfy.next();
    assert_eq!(
        (path.as_str(), headers["authorization"].as_str(), body.as_slice()),
        ("/my-topic", "Bearer tk_1", &b"make"[..])
    );
    assert_eq!(headers["title"], format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode("명령을 실행할까요? · 로그인: fix")));
    assert_has(&headers["click"], &format!("/#open=/{}/", session.id));
}

#[test]
fn another_computers_app_is_let_in_only_while_its_consent_lasts() {
    let (mut computer, app) = (Computer::with_agent("", ""), "https://first.example");
    let preflight = |computer: &Computer, origin: &str| {
        computer.api_with("").with("origin", origin).send("OPTIONS", "/v1/sessions", b"")
    };
    assert_eq!(preflight(&computer, app).status(), 403);
    let pairing = computer.json(&["pair", "--app", "https://First.example/"]);
    assert!(text(&pairing["url"]).starts_with("https://first.example/#add=http%3A%2F%2Flocalhost"));
    let grant = computer.api_with("").with("origin", app).expect(
        201,
        "POST",
        "/v1/pair",
        &json!({"code": pairing["code"], "name": "phone"}),
    );

    computer.kill();
    computer.start(&[]);
    let allowed = preflight(&computer, app);
    assert_eq!(
        (allowed.status().as_u16(), allowed.headers()["access-control-allow-origin"].to_str().unwrap()),
        (204, app)
    );
    let refused = computer.api_with("wrong").with("origin", app).send("GET", "/v1/sessions", b"");
    assert_eq!((refused.status().as_u16(), refused.headers().contains_key("access-control-allow-origin")), (401, true));
    computer.api_with(text(&grant["token"])).with("origin", app).get("/v1/sessions");
    assert_eq!(preflight(&computer, "https://first.example:8443").status(), 403);

    computer.output(&["devices", "revoke", text(&grant["deviceId"])]);
    for (method, path) in [("GET", "/v1/sessions"), ("POST", "/v1/pair"), ("GET", "/health")] {
        assert_has(&computer.api().with("origin", app).refusal(401, method, path, &Value::Null), "were revoked");
    }
}

#[test]
fn a_korean_phone_is_told_the_cause_of_a_failure_in_korean() {
    let (computer, service, _phone) = subscribed(&[], json!({"language": "ko"}));
    computer.session().prompt(json!([["exit", 3]]));
    assert_eq!(pushed(&service)["notification"]["body"], "“script” 에이전트가 종료되었습니다(exit status: 3).");
}
