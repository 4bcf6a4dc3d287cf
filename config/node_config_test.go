package config

import "testing"

func rabbitmqConf(text string) table { return table{"etc/rabbitmq/rabbitmq.conf": text} }

func TestListenersOfALocalBroker(t *testing.T) {
	const usualAPI = "http://localhost:15672"
	situations := map[string]situation{
		"RABBITMQ_NODE_PORT": {
			env:  table{"RABBITMQ_NODE_PORT": "5673"},
			want: table{"url": "amqp://localhost:5673", "api": usualAPI}, from: table{"url": "RABBITMQ_NODE_PORT"},
		},
		"a Service named rabbitmq-node": {
			env: table{"RABBITMQ_NODE_PORT": "tcp://10.0.0.1:5672"}, from: table{"url": "default"},
		},
		"rabbitmq-env.conf": {
			files: table{"etc/rabbitmq/rabbitmq-env.conf": "# moved\nNODE_PORT=5673\nNODE_IP_ADDRESS=\"10.0.0.5\"\n"},
			want:  table{"url": "amqp://10.0.0.5:5673"},
		},
		"a file outranks the variable": {
			env: table{"RABBITMQ_NODE_PORT": "1"}, files: rabbitmqConf("listeners.tcp.1 = 5673"),
			want: table{"url": "amqp://localhost:5673"},
		},
		"RABBITMQ_CONFIG_FILE and _FILES": {
			env:   table{"RABBITMQ_CONFIG_FILE": "ROOT/srv/mq", "RABBITMQ_CONFIG_FILES": "ROOT/srv/more"},
			files: table{"srv/mq.conf": "listeners.tcp.1 = 5673", "srv/more/api": "management.tcp.port = 8080"},
			want:  table{"url": "amqp://localhost:5673", "api": "http://localhost:8080"},
		},
		"an included file": {
			files: table{
				"etc/rabbitmq/rabbitmq.conf": "include ports/*.conf\ninclude rabbitmq.conf\n",
				"etc/rabbitmq/ports/a.conf":  "listeners.tcp.1 = 5673",
			},
			want: table{"url": "amqp://localhost:5673"},
		},
		"a port from a variable": {
			env: table{"MQ": "5673"}, files: rabbitmqConf("listeners.tcp.1 = $(MQ)"),
			want: table{"url": "amqp://localhost:5673"},
		},
		"a port that cannot be known": {
			files: rabbitmqConf("listeners.tcp.1 = $(MQ)"),
			fails: []string{"listeners.tcp.1", "MQ is not set", "--url"},
		},
		"the login serves each listener": {
			flags: table{"url": "amqp://localhost:5674"}, want: table{"password": leak},
			files: rabbitmqConf("listeners.tcp.1 = 5673\nlisteners.tcp.2 = 5674\ndefault_pass = s3cr3t"),
		},
		"Erlang terms": {
			files: table{"etc/rabbitmq/rabbitmq.config": "[{rabbit, [{tcp_listeners, [5673]}]}]."},
			note:  "Erlang terms",
		},
		"Erlang terms in a comment": {
			files: table{"etc/rabbitmq/advanced.config": "%% {tcp_listeners, [5673]}\n[]."}, quiet: true,
		},
		"a file that cannot be read": {
			files: table{"etc/rabbitmq/rabbitmq.conf/file": ""}, note: "rabbitmq.conf: is a directory",
		},
	}
	for text, want := range map[string][2]string{
		"listeners.tcp.1 = 5673":                                      {"amqp://localhost:5673", usualAPI},
		"listeners.tcp.local=127.0.0.1:5673#moved\r\n":                {"amqp://127.0.0.1:5673", usualAPI},
		"listeners.tcp.v6 = :::5673":                                  {"amqp://localhost:5673", usualAPI},
		"listeners.tcp.v6 = ::1:5673":                                 {"amqp://[::1]:5673", usualAPI},
		"listeners.tcp.a = 10.0.0.5:1\nlisteners.tcp.b = 2":           {"amqp://localhost:2,amqp://10.0.0.5:1", usualAPI},
		"listeners.tcp = none\nlisteners.ssl.1 = 5681":                {"amqps://localhost:5681", usualAPI},
		"management.listener.port = 8080":                             {"amqp://localhost:5672", "http://localhost:8080"},
		"management.listener.port=8443\nmanagement.listener.ssl=true": {"amqp://localhost:5672", "https://localhost:8443"},
		"management.tcp.ip = 10.0.0.5":                                {"amqp://localhost:5672", "http://10.0.0.5:15672"},
	} {
		situations[text] = situation{
			files: rabbitmqConf(text), want: table{"url": want[0], "api": want[1]}, quiet: true,
		}
	}
	checkAll(t, situations)
}

func TestTheDefaultUserOfALocalBroker(t *testing.T) {
	asGuest := table{"user": "guest", "password": "guest"}
	situations := map[string]situation{
		"an unset user": {
			files: rabbitmqConf("default_user = $(MQ)\ndefault_pass = s3cr3t"), want: asGuest,
			note: "the variable MQ is not set",
		},
		"an encrypted password": {
			files: rabbitmqConf("default_pass = encrypted:s3cr3t"), want: asGuest, note: "is encrypted",
		},
		"keys that refer to each other": {
			files: rabbitmqConf("default_pass = $(a)\na = $(default_pass)"), want: asGuest, note: "is unknown",
		},
	}
	// Each is what RabbitMQ 4.2's own parser makes of the text.
	for text, want := range map[string]string{
		"$(MQ)": "ada", "x$(MQ)y$(MQ)": "xadayada", "$(other.key)": "ada", "$(<pw)": "from-file",
		"pa#ss": "pa", "'pa#ss x'": "pa#ss x", `"quoted"`: `"quoted"`, "one two  # note": "one two",
		"pa;ss ;x": "pa;ss ;x", "`tick`": "`tick`", "a=b": "a=b",
	} {
		files := rabbitmqConf("other.key = $(MQ)\ndefault_user = $(MQ)\ndefault_pass = " + text + "\n")
		files["etc/rabbitmq/pw"] = "from-file\n"
		situations[text] = situation{
			env: table{"MQ": "ada"}, files: files, want: table{"user": "ada", "password": want}, quiet: true,
		}
	}
	checkAll(t, situations)
}

func TestBitnamiHasADefaultUserOfItsOwn(t *testing.T) {
	password := table{"RABBITMQ_PASSWORD": leak}
	checkAll(t, map[string]situation{
		"only a password": {env: password, want: table{"user": "user", "password": leak}, quiet: true},
		"only a password file": {
			env: table{"RABBITMQ_PASSWORD_FILE": "ROOT/pw"}, files: table{"pw": leak},
			want: table{"user": "user", "password": leak},
		},
		"a user by flag": {env: password, flags: table{"user": "ada"}, want: table{"user": "ada", "password": leak}},
		"its configuration": {
			env: password,
			files: table{
				"opt/bitnami/rabbitmq/etc/rabbitmq/rabbitmq.conf": "default_user = ada\nlisteners.tcp.default = 1",
			},
			want: table{"user": "ada", "password": leak, "url": "amqp://localhost:1"},
		},
		"no variable": {env: table{"BITNAMI_APP_NAME": "rabbitmq"}, want: table{"user": "user", "password": "bitnami"}},
		"only a user": {
			env:  table{"BITNAMI_APP_NAME": "rabbitmq", "RABBITMQ_USERNAME": "ada"},
			want: table{"user": "ada", "password": "bitnami"},
		},
		"the official image's name for the password": {
			env:  table{"BITNAMI_APP_NAME": "rabbitmq", "RABBITMQ_DEFAULT_PASS": leak},
			want: table{"user": "user", "password": leak},
		},
		"the official image": {
			env: table{"RABBITMQ_DEFAULT_PASS": leak}, want: table{"user": "guest", "password": leak},
		},
		"an app's pod": {
			env:  table{"RABBITMQ_HOST": "mq", "RABBITMQ_PASSWORD": leak},
			want: table{"user": "guest", "password": leak},
		},
		"guest's password": {env: table{"RABBITMQ_PASSWORD": "guest"}, want: table{"user": "guest"}},
	})
}
