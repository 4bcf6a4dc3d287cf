package config

import "testing"

func TestAnAPIWithItsOwnLoginLeavesAMQPToOtherSources(t *testing.T) {
	const api = "http://viewer:s3cr3t-api@mq:8080"
	both := table{
		"url": "amqp://mq:5673", "api": "http://mq:8080", "vhost": "shop", "user": "app", "password": leak,
		"api_user": "viewer", "api_password": "s3cr3t-api",
	}
	asViewer := table{"url": "amqp://mq:5673", "user": "viewer", "password": "s3cr3t-api"}
	const url = "amqp://app:s3cr3t@mq:5673/shop"
	situations := map[string]situation{
		"a flag": {flags: table{"api": api}, env: table{"RABBITMQ_URL": url}, want: both, quiet: true},
		"a context": {
			files: table{configFile: "current: c\ncontexts: [{name: c, api: '" + api + "'}]"},
			env:   table{"RABBITMQ_URL": url}, want: both, quiet: true,
		},
		"the API's login in variables": {
			env: table{
				"BOLTHOLE_API": "http://mq:8080", "BOLTHOLE_API_USER": "viewer", "BOLTHOLE_API_PASSWORD": "s3cr3t-api",
				"RABBITMQ_URL": url,
			},
			want: both, quiet: true,
		},
		"an app's variables": {
			env: table{
				"BOLTHOLE_API": api, "RABBITMQ_HOST": "mq", "RABBITMQ_PORT": "5673", "RABBITMQ_USER": "app",
				"RABBITMQ_PASSWORD": leak, "RABBITMQ_VHOST": "shop",
			},
			want: both, quiet: true,
		},
		"a mounted secret": {
			env: table{"BOLTHOLE_API": api}, want: both, quiet: true,
			files: table{
				"bindings/mq/host": "mq", "bindings/mq/port": "5673", "bindings/mq/connection_string": url,
				"bindings/mq/username": "app", "bindings/mq/password": leak,
			},
		},
		"a URL without a login": {
			env: table{"BOLTHOLE_API": api, "RABBITMQ_URL": "amqp://mq:5673"}, want: asViewer, quiet: true,
		},
		"a URL without a password": {
			env: table{"BOLTHOLE_API": api, "RABBITMQ_URL": "amqp://app@mq:5673"}, want: asViewer,
			note: "Not using user from RABBITMQ_URL",
		},
		"a login for both protocols outranks the URL's": {
			env: table{
				"BOLTHOLE_API": "http://mq:8080", "BOLTHOLE_USER": "viewer", "BOLTHOLE_PASSWORD": "s3cr3t-api",
				"RABBITMQ_URL": url,
			},
			want: asViewer, note: "Not using user, password from RABBITMQ_URL",
		},
		"a token": {
			env:  table{"BOLTHOLE_API": "http://mq:8080", "BOLTHOLE_TOKEN": "s3cr3t-token", "RABBITMQ_URL": url},
			want: table{"url": "amqp://mq:5673", "vhost": "shop", "token": "s3cr3t-token", "password": ""},
		},
		"the broker's files give the port, and not their administrator": {
			env: table{"BOLTHOLE_API": "http://viewer:s3cr3t-api@localhost:15672"},
			files: table{
				"etc/rabbitmq/rabbitmq.conf": "listeners.tcp.1 = 5673\ndefault_user = admin\ndefault_pass = s3cr3t",
			},
			want: table{"url": "amqp://localhost:5673", "user": "viewer"}, note: "user, password from",
		},
		"another host is left out": {
			env:  table{"BOLTHOLE_API": api, "RABBITMQ_URL": "amqp://app:s3cr3t@other/shop"},
			want: table{"url": "amqp://mq:5672", "vhost": "/", "password": "s3cr3t-api"},
			note: "from RABBITMQ_URL: BOLTHOLE_API names another broker. If it is the same broker, set BOLTHOLE_URL.",
		},
		"the API's login does not leave TLS": {
			env:  table{"BOLTHOLE_API": "https://viewer:s3cr3t-api@mq", "RABBITMQ_URL": "amqp://mq"},
			want: table{"url": "amqps://mq:5671"}, note: "without TLS",
		},
	}
	for _, name := range []string{"RABBITMQ_URL", "AMQP_URL", "CLOUDAMQP_URL", "RABTAP_AMQPURI"} {
		situations[name] = situation{
			env: table{"BOLTHOLE_API": api, name: url}, want: both, from: table{"url": name}, quiet: true,
		}
	}
	checkAll(t, situations)
}

func TestAWholeURLLeavesTheAPIToOtherSources(t *testing.T) {
	admin := func(host, port string) table {
		return table{"home/.rabbitmqadmin.conf": "[default]\nhostname = " + host + "\nport = " + port +
			"\nusername = admin\npassword = s3cr3t-admin\nvhost = other\n"}
	}
	checkAll(t, map[string]situation{
		"rabtap": {
			env:  table{"RABBITMQ_URL": "amqp://app:s3cr3t@mq", "RABTAP_APIURI": "http://tap:s3cr3t-tap@mq:8080/api"},
			want: table{"api": "http://mq:8080", "password": leak, "api_password": "s3cr3t-tap"}, quiet: true,
		},
		"rabbitmqadmin gives neither its login nor its vhost": {
			flags: table{"url": "amqp://app:s3cr3t@mq"}, files: admin("mq", "8080"),
			want: table{"api": "http://mq:8080", "api_user": "app", "api_password": leak, "vhost": "/"},
			note: "Not using vhost, user, password from",
		},
		"the broker's files": {
			flags: table{"url": "amqp://app:s3cr3t@localhost"},
			files: table{"etc/rabbitmq/rabbitmq.conf": "management.path_prefix = /rmq"},
			want:  table{"api": "http://localhost:15672/rmq"},
		},
		"a tunnel keeps its own API": {
			flags: table{"url": "amqp://app:s3cr3t@localhost:5673"}, files: admin("localhost", "15672"),
			want: table{"api": "http://localhost:15673"}, note: "15672 may be another broker's",
		},
		"the login does not leave TLS": {
			flags: table{"url": "amqps://app:s3cr3t@mq"}, files: admin("mq", "15672"),
			want: table{"api": "https://mq:15671"}, note: "without TLS",
		},
		"a certificate does not replace the password": {
			flags: table{"url": "amqps://app:s3cr3t@mq"},
			env:   table{"RABTAP_AMQPURI": "amqps://mq", "RABTAP_TLS_CERTFILE": "/absent.crt"},
			want:  table{"auth": "", "cert_file": "", "password": leak}, note: "RABTAP_TLS_CERTFILE",
		},
	})
}

func TestNoSettingIsLeftOutInSilence(t *testing.T) {
	whole := table{"url": "amqp://app:s3cr3t@mq", "api": "http://mq"}
	checkAll(t, map[string]situation{
		"a source that is not needed": {
			flags: whole, env: table{"RABBITMQ_URL": "amqp://app:s3cr3t@mq/shop"}, want: table{"vhost": "/"},
			note: "Not using url, vhost from RABBITMQ_URL: the address and the login are already known.",
		},
		"a source about another broker": {
			flags: whole, env: table{"AMQP_URL": "amqp://other"},
			note: "Not using url from AMQP_URL: --url names another broker.",
		},
		"a source that says the same": {flags: whole, env: table{"RABBITMQ_URL": whole["url"]}, quiet: true},
		"a second app URL": {
			env:  table{"RABBITMQ_URL": "amqp://a", "CLOUDAMQP_URL": "amqp://b"},
			note: "Not using url from CLOUDAMQP_URL: RABBITMQ_URL comes first.",
		},
		"a URL's vhost": {
			flags: table{"url": "amqp://mq/a", "vhost": "b"}, note: "Not using vhost from --url: --vhost comes first.",
		},
		"a URL's login": {
			env:  table{"BOLTHOLE_URL": whole["url"], "BOLTHOLE_USER": "ada", "BOLTHOLE_PASSWORD": "s3cr3t-2"},
			note: "Not using password from BOLTHOLE_URL: BOLTHOLE_PASSWORD comes first.",
		},
		"another user's password": {
			flags: table{"user": "guest"}, files: twoContexts,
			note: "Not using password from context prod: it is another user's.",
		},
		"a password beside a token": {
			env: table{"BOLTHOLE_TOKEN": leak}, files: twoContexts,
			note: "Not using user, password from context prod: the token from BOLTHOLE_TOKEN is the login.",
		},
		"a second node's vhost": {
			flags: table{"url": "amqp://mq1/a,amqp://mq2/b"}, want: table{"vhost": "a"},
			note: "Not using vhost from --url: its first value is used.",
		},
		"nodes that agree": {flags: table{"url": "amqp://u:s3cr3t@mq1/a,amqp://u:s3cr3t@mq2/a"}, quiet: true},
		"a URL parameter":  {flags: table{"url": "amqps://mq?verify=verify_none"}, note: `parameter "verify" from --url`},
		"the rest of a default context": {
			flags: table{"url": "amqp://other"}, files: twoContexts,
			note: "Not using vhost, read_only, timeout, colour from context prod: --url names another broker.",
		},
		"a variable that cannot lift read-only": {
			env: table{"BOLTHOLE_READ_ONLY": "no"}, files: twoContexts,
			note: "Not using read_only from BOLTHOLE_READ_ONLY: context prod turns it on",
		},
		"a vhost left in the shell": {
			flags: table{"context": "prod"}, env: table{"BOLTHOLE_URL": "amqp://other", "BOLTHOLE_VHOST": "v"},
			files: twoContexts, note: "Not using vhost from BOLTHOLE_VHOST: --context names the broker.",
		},
		"contexts with no default": {
			files: table{configFile: "contexts: [{name: c, url: 'amqp://mq'}]"}, note: "none is the default",
		},
		"a second YAML document": {
			files: table{configFile: "version: 1\n---\ncurrent: c"}, note: "follows the --- line",
		},
		"a misspelt variable": {env: table{"BOLTHOLE_READONLY": "1"}, note: "Did you mean BOLTHOLE_READ_ONLY?"},
		"another tool's name": {env: table{"BOLTHOLE_USERNAME": "ada"}, note: "Did you mean BOLTHOLE_USER?"},
		"a variable's case":   {env: table{"bolthole_url": "amqp://mq"}, note: "Did you mean BOLTHOLE_URL?"},
		"the other packages' variables": {
			env: table{"BOLTHOLE_STATE_DIR": "x", "BOLTHOLE_THEME": "light", "BOLTHOLE_ASCII": "1"}, quiet: true,
		},
		"rabbitmqadmin's file, for another host": {
			env:   table{"RABBITMQADMIN_TARGET_HOST": "other"},
			files: table{"home/.rabbitmqadmin.conf": "[default]\nhostname = mq"}, note: "is not about the host in",
		},
		"rabbitmqadmin's chosen file and node": {
			env:   table{"RABBITMQADMIN_CONFIG_FILE_PATH": "ROOT/admin.toml", "RABBITMQADMIN_NODE_ALIAS": "staging"},
			files: table{"admin.toml": "[default]\nhostname = 'prod'\n[staging]\nhostname = 'staging'\n"},
			want:  table{"api": "http://staging:15672"}, quiet: true,
		},
	})
}
