//! Which variables are secret, and in which forms their values are found.

use gangway_transcript::{Redactor, Secrets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const RANDOM: &str = "q7Xk29dLmZ04vTbN8sYw3RfH";
const KEY: &str = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwmade/up+line1\n\
                   c2Vjb25kIG1hZGUtdXAgbGluZSBvZiBhIGtleQo0123456789\nAQAB\n-----END PRIVATE KEY-----\n";

fn secrets(name: &str, value: &str) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn([(name.into(), value.into())]);
    secrets
}

/// Redacts `text`, and writes `#` for the placeholder.
fn redacted(name: &str, value: &str, text: &str) -> String {
    let mut text = text.to_owned();
    Redactor::new(&secrets(name, value)).text(&mut text);
    text.replace(&gangway_transcript::placeholder(name), "#")
}

/// The `NAME=value` lines whose redacted value differs from what `expected` returns.
fn exceptions(variables: &str, expected: impl Fn(&str) -> &str) -> Vec<String> {
    let variables = variables.replace("$RANDOM", RANDOM);
    let differs = |line: &&str| {
        line.split_once('=').is_none_or(|(name, value)| redacted(name, value, value) != expected(value))
    };
    variables.trim().lines().map(str::trim).filter(differs).map(Into::into).collect()
}

#[test]
fn the_names_that_people_use_are_secret() {
    let variables = "
        PGPASSWORD=swordfish
        MYSQL_PWD=swordfish
        DB_PASS=swordfish
        DB_PASS_PROD=1234
        SSHPASS=swordfish
        SSH_PASSPHRASE=two words
        GITHUB_PAT=made-up
        OPENAI_KEY=sk-made-up-key
        OPENAI_KEY_2=$RANDOM
        OPENAI_APIKEY=made-up
        RAILS_MASTER_KEY=0123456789abcdef0123456789abcdef
        COSMOS_PRIMARY_KEY=$RANDOM
        APP_KEY=base64:$RANDOM=
        API_KEYS=$RANDOM,$RANDOM
        npm_config__authToken=made-up
        npm_config_//registry.example/:_authToken=made-up
        npm_config__auth=dXNlcjpwYXNz
        stripeKey=$RANDOM
        REDISCLI_AUTH=hunter2
        SLACK_WEBHOOK_URL=https://hooks.slack.example/services/T0/B0/XXXX
        ANYTHING=-----BEGIN RSA PRIVATE KEY-----\\n$RANDOM";
    assert_eq!(exceptions(variables, |_| "#"), [""; 0]);
}

#[test]
fn settings_folders_and_public_keys_are_not() {
    let variables = "
        ACCESS_TOKEN_TTL=3600
        ACCESS_TOKEN_EXPIRE_MINUTES=1440
        TOKEN_REFRESH_MARGIN=300s
        MAX_TOKEN=4096
        MAX_THINKING_TOKENS=100000
        TOKEN_TYPE=Bearer
        TOKEN_ALGORITHM=HS256
        API_KEY_HEADER=X-Api-Key
        SECRET_NAME=prod/shop/database
        PASSWORD_MIN_LENGTH=1024
        TOKEN_URL=https://auth.example.com/oauth2/token
        TOKEN_URL=https://login.example.com/3f9a1c77-e2b0-4d38-9a1c-77e2b05d38aa/oauth2/v2.0/token
        tokenEndpoint=http://localhost:8080/auth
        PASSWORD_RESET_URL=https://shop.example/reset?lang=en
        PASSWORD_STORE_DIR=/home/me/.password-store
        DB_PASSWORD_FILE=/run/secrets/db
        API_KEY_FILE=keys/api.txt
        AWS_WEB_IDENTITY_TOKEN_FILE=/tmp/tmp.Xk29dLmZ04/token
        GOOGLE_APPLICATION_CREDENTIALS=/home/me/shop-3f9a1c77e2b0.json
        CREDENTIALS_DIRECTORY=/run/credentials/shop.service
        GCM_CREDENTIAL_STORE=cache
        JUPYTER_TOKEN=none
        PWD=/home/me/shop
        OLDPWD=/home/me
        INIT_PWD=/home/me
        PATH=/usr/bin:/bin
        LS_COLORS=rs=0:di=01;34:ln=01;36:*.key=00;35
        SSH_AUTH_SOCK=/tmp/ssh-Xk29dLmZ04/agent.1
        SSH_ASKPASS=ksshaskpass
        SSH_KEY=~/.ssh/id_ed25519
        DEPLOY_KEY=ssh-ed25519 $RANDOM
        JWT_PUBLIC_KEY=$RANDOM
        STRIPE_PUBLISHABLE_KEY=$RANDOM
        GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D
        CACHE_KEY=$RANDOM
        PRIMARY_KEY=order_id
        DB_PRIMARY_KEY=customer_number
        GIT_CONFIG_KEY_0=core.hooksPath
        SSH_KEY=id_ed25519
        SECRET_HOST=localhost:8200
        TOKEN_STORE=redis
        SMTP_AUTH=login
        GIT_AUTHOR_NAME=Some Body
        TOKENIZERS_PARALLELISM=sometimes
        WEBHOOK_URL=http://localhost:3000/webhook
        REMOTE=ssh://git@example.com:22/shop.git
        REGISTRY=https://example.com:4873/@scope/name
        BASH_FUNC_login%%=() { user=me; token=$TOKEN; password=$1; }
        DATABASE_URL=postgres://app:${PASSWORD}@db/shop";
    assert_eq!(exceptions(variables, |value| value), [""; 0]);
}

#[test]
fn a_secret_under_a_name_that_sounds_like_a_setting_stays_one() {
    let variables = "
        AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE
        AWS_SECRET_ACCESS_KEY=/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY
        SECRET_KEY_BASE=made-up
        VAULT_SECRET_ID=3f9a1c77-e2b0-4d38-9a1c-77e2b05d38aa
        DB_PASSWORD_PROD=123456
        TOKEN_2=123456
        SECRET_STORE_PASSWORD=swordfish
        DB_PASSWORD=/usr/word
        NEXT_PUBLIC_API_SECRET=made-up
        SLACK_SECRET_URL=https://hooks.slack.example/services/T0/B0/XXXX
        SECRET_URL=https://shop.example/back-door
        TOKEN_URL=https://shop.example/token?sig=$RANDOM
        BOT_TOKEN_URL=https://api.example/bot1:$RANDOM/send
        TOKEN_HEADER=Bearer $RANDOM
        TOKEN_FILE=$RANDOM
        API_TOKEN_HEADER=Basic dXNlcjpwYXNz
        DB_PASSWORD_SOURCE=Summer2024
        JWT_SECRET_BACKEND=my-super-secret-key
        HSM_TOKEN_PIN=648213
        PASSWORD_FILE=hunter2!
        API_KEY_NAME=$RANDOM";
    assert_eq!(exceptions(variables, |_| "#"), [""; 0]);
}

#[test]
fn a_password_inside_a_url_is_secret_and_the_rest_is_not() {
    let cases = [
        ("postgres://app:swordfish@db:5432/shop", "postgres://app:#@db:5432/shop"),
        ("redis://a:1,redis://:sword@fish@b/0", "redis://a:1,redis://:#@b/0"),
        ("amqp://app:sword/fish@mq", "amqp://app:#@mq"),
        ("app:swordfish@tcp(db:3306)/shop", "app:#@tcp(db:3306)/shop"),
        ("https://q7Xk29dLmZ04vTbN8s@example.com/1", "https://#@example.com/1"),
        ("jdbc:mysql://db/shop?user=app&password=swordfish", "jdbc:mysql://db/shop?user=app&password=#"),
        ("mysql://app:password@db/shop", "mysql://app:#@db/shop"),
        ("postgres://postgres:postgres@db/postgres", "postgres://postgres:#@db/postgres"),
        ("http://app:%2F%2F@proxy/a", "http://app:#@proxy/a"),
        ("http://app:a@proxy/a", "http://app:#@proxy/a"),
    ];
    for name in ["DATABASE_URL", "TOKEN_URL"] {
        assert_eq!(cases.map(|(url, _)| redacted(name, url, url)), cases.map(|(_, shown)| shown));
    }
    assert_eq!(redacted("DATABASE_URL", "mysql://app:password@db", "the password"), "the password");
    assert_eq!(redacted("DATABASE", "Server=db;Uid=app;Pwd=sword&fish;", "Uid=app sword&fish"), "Uid=app #");
    assert_eq!(redacted("DATABASE_URL", "mysql://app:p%40ss%2fword@db", "p%40ss%2fword p@ss/word"), "# #");
}

#[test]
fn each_long_line_of_a_key_is_secret_but_not_its_armour() {
    let numbered: String = KEY.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")).collect();
    let shown = "1\t-----BEGIN PRIVATE KEY-----\n2\t#\n3\t#\n4\tAQAB\n5\t-----END PRIVATE KEY-----\n";
    let account = json!({ "type": "service_account", "private_key": KEY });
    for value in [KEY.into(), KEY.replace('\n', "\r\n"), KEY.replace('\n', "\\n"), format!("{account:#}")] {
        assert_eq!(redacted("CREDENTIALS", &value, &numbered), shown);
    }
    assert_eq!(redacted("CREDENTIALS", KEY, KEY), "#");
    let generic = r#"  "type": "service_account","#;
    assert_eq!(redacted("CREDENTIALS", &format!("{account:#}"), generic), generic);
}

#[test]
fn a_value_is_found_as_other_languages_write_json_and_urls() {
    let text = r#"a\"密/<b a\"\u5bc6/<b a\"\u5bc6\/<b a\"密/\u003cb a\\\"密/<b a%22%E5%AF%86%2F%3Cb"#;
    assert_eq!(redacted("TOKEN", "a\"密/<b", text), "# # # # # #");
}

#[cfg(unix)]
#[test]
fn a_value_is_found_however_bash_quotes_it() {
    let script =
        r#"export -p | grep ' TOKEN='; set | grep ^TOKEN=; printf '%q\n' "$TOKEN"; set -x; : "$TOKEN""#;
    let values = [
        "QQ\"$`\\ZZ",
        "QQ'it''sZZ",
        "'QQ ZZ'",
        "QQ !#%&()*+,/:;<=>?@[]^{|}~ZZ",
        "QQ\t\x1b\x01'\\\"ZZ",
        "QQ密码 'ZZ",
    ];
    for (value, locale) in values.into_iter().flat_map(|value| [(value, "C"), (value, "C.UTF-8")]) {
        let mut bash = std::process::Command::new("bash");
        bash.args(["--norc", "-c", script]).env_clear().envs([
            ("TOKEN", value),
            ("LC_ALL", locale),
            ("PATH", "/usr/bin:/bin"),
        ]);
        let output = bash.output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(printed.matches("QQ").count(), 4, "{printed}");
        for text in [json!(printed).to_string(), printed] {
            let shown = redacted("TOKEN", value, &text);
            assert!(!shown.contains("QQ") && !shown.contains("ZZ"), "{shown}");
        }
    }
}

#[test]
fn variables_are_told_by_name_and_an_ignored_one_is_none() {
    let mut secrets = Secrets::new(vec!["CACHE_URL".into()]);
    let variables = [
        ("DB_PASSWORD", "postgres"),
        ("API_KEY", RANDOM),
        ("DATABASE_URL", "postgres://postgres:postgres@db"),
        ("QUEUE_URL", "amqp://app:rabbit@mq"),
        ("CACHE_URL", "redis://:swordfish@cache"),
        ("HOME", "/home/me"),
    ];
    secrets.learn(variables.map(|(name, value)| (name.into(), value.into())));
    assert_eq!(Vec::from_iter(secrets.variables()), ["API_KEY", "DATABASE_URL", "DB_PASSWORD", "QUEUE_URL"]);
    assert_eq!(Vec::from_iter(secrets.word_variables()), ["DB_PASSWORD", "QUEUE_URL"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    /// The first release treated these words as marking a secret anywhere in a name, so they must still do so.
    #[test]
    fn a_generated_value_is_secret_whatever_else_its_name_says(
        name in "(MY_|NEXT_PUBLIC_|MAX_|app\\.)?(?i-u:SECRET|TOKEN|PASSWORD|PASSWD|API_KEY|ACCESS_KEY|PRIVATE_KEY|CREDENTIALS)(_ID|_2|_URL|_FILE|_TTL|_NAME|_HEADER|_KEY|_BASE){0,2}",
        value in "[0-9a-f]{32}|[A-Za-z0-9+/]{40}|(sk-|ghp_)[A-Za-z0-9]{36}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Z2-7]{32}",
    ) {
        prop_assert_eq!(redacted(&name, &value, &format!("x{value}x")), "x#x");
    }

    #[test]
    fn no_variable_makes_redaction_panic(
        name in "(TOKEN|KEY|URL|_|密|a|1){0,4}",
        value in r#"(://|[:@/?&;=%\[{}"\\\n .]|%ff|密|é|pwd|@tcp\(|a|1){0,16}"#,
    ) {
        let redactor = Redactor::new(&secrets(&name, &value));
        let mut title = format!("{value}{}…", value.chars().take(5).collect::<String>());
        redactor.title(&mut title);
        let mut text = value.repeat(2);
        prop_assert!(value.repeat(2).ends_with(&redactor.settle(&mut text)));
    }
}
