package config

import "testing"

var twoContexts = table{configFile: `version: 1
current: prod
contexts:
  - name: prod
    url: amqps://oncall@prod/orders
    password: s3cr3t-prod
    read_only: true
    colour: red
    timeout: 30s
  - name: EU.staging
    url: amqp://dev:s3cr3t-staging@staging
`}

func TestPrecedence(t *testing.T) {
	checkAll(t, map[string]situation{
		"nothing at all": {
			env: table{"HOME": ""},
			want: table{
				"url": "amqp://localhost:5672", "api": "http://localhost:15672", "user": "guest", "password": "guest",
				"vhost": "/", "timeout": "10s",
			},
			from: table{"url": "default", "api": "guessed from url", "password": "default"},
		},
		"the default context": {
			files: twoContexts,
			want: table{
				"context": "prod", "url": "amqps://prod:5671", "password": "s3cr3t-prod", "read_only": "true",
				"colour": "red", "flags": "--context prod",
			},
			from: table{"url": "context prod", "context": "ROOT/" + configFile},
		},
		"a context by variable": {
			files: twoContexts, env: table{"BOLTHOLE_CONTEXT": "EU.staging"},
			want: table{"url": "amqp://staging:5672", "read_only": "false"}, from: table{"context": "BOLTHOLE_CONTEXT"},
		},
		"flag, variable, context": {
			files: twoContexts, env: table{"BOLTHOLE_VHOST": "b", "BOLTHOLE_TIMEOUT": "5s"}, flags: table{"vhost": "a"},
			want: table{"vhost": "a", "timeout": "5s", "user": "oncall"},
			from: table{"vhost": "--vhost", "timeout": "BOLTHOLE_TIMEOUT", "user": "context prod"},
		},
		"a context beats discovery": {
			files: twoContexts, env: table{"RABBITMQ_URL": "amqp://app:s3cr3t@app"},
			want: table{"url": "amqps://prod:5671"},
		},
		"--context beats a URL left in the shell": {
			files: twoContexts, env: table{"BOLTHOLE_URL": "amqp://x:s3cr3t@other/v"}, flags: table{"context": "prod"},
			want: table{"url": "amqps://prod:5671", "user": "oncall", "vhost": "orders"},
			note: "--context names the broker",
		},
		"a variable does not lift read-only": {
			files: twoContexts, env: table{"BOLTHOLE_READ_ONLY": "0"}, want: table{"read_only": "true"},
		},
		"the flag does": {
			files: twoContexts, flags: table{"read_only": "false"}, want: table{"read_only": "false"},
		},
		"read-only holds for the same host given by URL": {
			files: twoContexts, flags: table{"url": "amqps://prod/other"}, want: table{
				"read_only": "true", "password": "s3cr3t-prod",
			},
		},
		"the API has a login of its own": {
			env:  table{"BOLTHOLE_URL": "amqp://app:s3cr3t-1@mq", "BOLTHOLE_API": "http://viewer:s3cr3t-2@admin"},
			want: table{"user": "app", "password": "s3cr3t-1", "api_user": "viewer", "api_password": "s3cr3t-2"},
		},
		"a token replaces a lower password": {
			files: twoContexts, env: table{"BOLTHOLE_TOKEN": "s3cr3t-token"}, want: table{
				"token": "s3cr3t-token", "password": "", "user": "",
			},
		},
		"suggested commands repeat the flags without secrets": {
			flags: table{"url": "amqp://ops:s3cr3t@mq/x", "api": "http://ops:s3cr3t@mq:81", "insecure": "true"},
			want:  table{"flags": "--url amqp://ops@mq:5672/x --api http://ops@mq:81 --insecure=true"},
		},
		"unknown context": {
			files: twoContexts, flags: table{"context": "prdo"}, fails: []string{
				`no context "prdo"`, `Did you mean "prod"?`,
			},
		},
		"bad switch": {
			env: table{"BOLTHOLE_READ_ONLY": "maybe"}, fails: []string{"BOLTHOLE_READ_ONLY", "true or false"},
		},
		"bad timeout": {env: table{"BOLTHOLE_TIMEOUT": "30"}, fails: []string{"BOLTHOLE_TIMEOUT", "such as 30s"}},
	})
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	asGuest := table{"user": "guest", "password": "guest", "api_password": "guest"}
	other := table{"url": "amqp://other"}
	checkAll(t, map[string]situation{
		"the default context": {files: twoContexts, flags: other, want: asGuest, note: "context prod"},
		"a named context": {
			files: twoContexts, flags: table{"url": "amqp://other", "context": "prod"}, want: asGuest,
			note: "context prod",
		},
		"only the API moves": {
			files: twoContexts, flags: table{"api": "http://other"}, want: asGuest, note: "context prod",
		},
		"BOLTHOLE_URL": {
			env: table{"BOLTHOLE_URL": "amqp://ops:s3cr3t@mq/v", "BOLTHOLE_API": "http://mq"}, flags: other,
			want: asGuest, note: "another host",
		},
		"an app's URL": {
			env: table{"RABBITMQ_URL": "amqp://app:s3cr3t@mq"}, flags: other, want: asGuest, note: "RABBITMQ_URL",
		},
		"the image's login": {
			env: table{"RABBITMQ_DEFAULT_USER": "admin", "RABBITMQ_DEFAULT_PASS": leak}, flags: other, want: asGuest,
			note: "RABBITMQ_DEFAULT_",
		},
		"another tunnel": {
			env: table{"AMQP_URL": "amqp://app:s3cr3t@localhost:5672"}, flags: table{"url": "amqp://127.0.0.1:5673"},
			want: asGuest, note: "AMQP_URL",
		},
		"the same host gets them": {
			env: table{"RABBITMQ_URL": "amqp://app:s3cr3t@MQ/v"}, flags: table{"api": "http://mq:8080"},
			want: table{"url": "amqp://MQ:5672", "api_password": leak, "vhost": "v"},
		},
		"one user's password is not tried for another": {
			files: twoContexts, flags: table{"user": "ada"}, fails: []string{
				`user "ada" (from --user) has no password`, "BOLTHOLE_PASSWORD",
			},
		},
	})
}

func TestSecretsFromElsewhere(t *testing.T) {
	with := func(line string) table {
		return table{
			configFile:  "current: c\ncontexts:\n  - name: c\n    url: amqp://ops@mq\n    timeout: 1m\n    " + line,
			"home/pass": "\ufeffs3cr3t #1\r\nnotes\r\n", "home/.config/bolthole/beside": leak, "home/empty": "\n",
		}
	}
	checkAll(t, map[string]situation{
		"variable": {
			files: with("password_env: MQ"), env: table{"MQ": leak}, want: table{
				"password": leak, "api_password": leak,
			},
		},
		"file":          {files: with("password_file: ~/pass"), want: table{"password": "s3cr3t #1"}},
		"relative file": {files: with("password_file: beside"), want: table{"password": leak}},
		"command": {
			files: with("password_command: echo s3cr3t; echo notes"), want: table{
				"password": leak, "password_command": "(hidden)",
			},
		},
		"token": {files: with("token_command: echo s3cr3t"), want: table{"token": leak, "password": ""}},

		"unset variable": {
			files: with("password_env: MQ"), fails: []string{"password_env (context c)", "MQ is not set"},
		},
		"missing file": {files: with("password_file: /no/such"), fails: []string{"password_file", "/no/such"}},
		"endless file": {files: with("password_file: /dev/zero"), fails: []string{"larger than 4 MiB"}},
		"empty file":   {files: with("password_file: ~/empty"), fails: []string{"first line is empty"}},
		"failed command": {
			files: with("password_command: echo s3cr3t; echo vault is sealed >&2; exit 3"), fails: []string{
				"exit status 3", "vault is sealed",
			},
		},
		"hung command": {
			files: with("password_command: exec sleep 600"), flags: table{"timeout": "50ms"},
			fails: []string{"within --timeout 50ms"},
		},
		"two forms": {
			files: with("password_env: MQ\n    password_file: beside"), fails: []string{
				"both password_env and password_file",
			},
		},

		"CA that is not PEM": {
			files: with("password: x\n    ca_file: beside"), fails: []string{"no certificate in PEM form"},
		},
		"bad certificate": {
			files: with("password: x\n    cert_file: beside"), fails: []string{
				"cannot load the client certificate", "passphrase",
			},
		},
		"EXTERNAL with none": {
			files: with("auth: external"), fails: []string{"needs a client certificate", "--cert-file"},
		},
	})
}
