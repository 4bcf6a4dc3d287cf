package config

import (
	"encoding/pem"
	"net/http/httptest"
	"testing"
)

func TestAppPods(t *testing.T) {
	situations := map[string]situation{
		"a Service named rabbitmq alone": {
			env:  table{"RABBITMQ_PORT": "tcp://10.0.0.1:5672", "RABBITMQ_SERVICE_HOST": "10.0.0.1"},
			want: table{"url": "amqp://localhost:5672"},
		},
		"a Service beside the app's variables": {
			env: table{
				"RABBITMQ_HOST": "mq", "RABBITMQ_PORT": "tcp://10.0.0.1:5672", "RABBITMQ_USERNAME": "app",
				"RABBITMQ_PASSWORD": leak,
			},
			want: table{"url": "amqp://mq:5672", "user": "app", "password": leak},
		},
		"a host and the TLS port": {
			env: table{"RABBITMQ_HOST": "mq", "RABBITMQ_PORT": "5671"}, want: table{"url": "amqps://mq:5671"},
		},
		"a broken URL is named": {
			env: table{"AMQP_URL": "ops:s3cr3t@mq"}, fails: []string{"AMQP_URL is not an AMQP URL"},
		},
		"and is not in the way": {
			env: table{"AMQP_URL": "ops:s3cr3t@mq"}, flags: table{"url": "amqp://mq"}, note: "Passed over: AMQP_URL",
		},
	}
	for _, name := range []string{"RABBITMQ_URL", "AMQP_URL", "CLOUDAMQP_URL"} {
		situations[name] = situation{
			env: table{name: "amqp://app:s3cr3t@mq/shop"},
			want: table{
				"url": "amqp://mq:5672", "api": "http://mq:15672", "vhost": "shop", "api_user": "app",
				"api_password": leak,
			},
			from: table{"url": name, "password": name},
		}
	}
	checkAll(t, situations)
}

func TestRabtap(t *testing.T) {
	checkAll(t, map[string]situation{
		"passwords": {
			env: table{
				"RABTAP_AMQPURI": "amqp://tap:s3cr3t@mq/", "RABTAP_APIURI": "http://admin:s3cr3t-2@mq:8080/api",
			},
			want: table{
				"url": "amqp://mq:5672", "api": "http://mq:8080", "password": leak, "api_user": "admin",
				"api_password": "s3cr3t-2",
			},
		},
		"certificates": {
			env: table{
				"RABTAP_AMQPURI": "amqps://mq", "RABTAP_TLS_CERTFILE": "/absent.crt",
				"RABTAP_TLS_KEYFILE": "/absent.key", "RABTAP_TLS_CAFILE": "/absent.ca",
			},
			want: table{
				"auth": "external", "user": "", "cert_file": "/absent.crt", "key_file": "/absent.key",
				"ca_file": "/absent.ca",
			},
		},
	})
}

func TestRabbitmqadmin(t *testing.T) {
	file := func(text string) table { return table{"home/.rabbitmqadmin.conf": text} }
	v2 := file(`[staging]
hostname = "staging"

[default]
hostname = "mq"  # the first node
port = 8080
username = "ops"
password = "s3cr3t#\"1"
virtual_host = "shop"
`)
	checkAll(t, map[string]situation{
		"TOML": {
			files: v2, from: table{"api": "ROOT/home/.rabbitmqadmin.conf"},
			want: table{
				"api": "http://mq:8080", "url": "amqp://mq:5672", "user": "ops", "password": `s3cr3t#"1`,
				"vhost": "shop",
			},
		},
		"TOML with TLS": {
			files: file("[default]\nhostname = 'mq'\ntls = true\nca_certificate_bundle_path = '/absent.ca'\n" +
				"client_certificate_file_path = '/absent.crt'\nclient_private_key_file_path = '/absent.key'\n"),
			want: table{
				"api": "https://mq:15671", "url": "amqps://mq:5671", "ca_file": "/absent.ca",
				"cert_file": "/absent.crt", "key_file": "/absent.key",
			},
		},
		"base_uri": {
			files: file("[default]\nbase_uri = 'https://mq.example.com/'\n"), want: table{
				"api": "https://mq.example.com:443",
			},
		},
		"a prefix that ends in it": {
			files: file("[default]\nhostname = 'mq'\npath_prefix = '/rmq/api'\n"), want: table{
				"api": "http://mq:15672/rmq",
			},
		},
		"a prefix replaces /api": {
			files: file("[default]\nhostname = 'mq'\npath_prefix = '/v1'\n"), want: table{"api": "http://mq:15672/v1/"},
		},
		"INI, saved on Windows": {
			files: file("\ufeff[default]\r\nhostname = mq\r\nport = 15672\r\nusername = ops\r\npassword = " +
				"s3cr3t;#1\r\nvhost = shop\r\npath_prefix = /rmq\r\nssl = True\r\n"),
			want: table{"api": "https://mq:15672/rmq", "password": "s3cr3t;#1", "vhost": "shop"},
		},
		"a password of digits": {files: file("[default]\npassword = 1_000\n"), want: table{"password": "1_000"}},
		"variables": {
			env: table{"RABBITMQADMIN_TARGET_HOST": "mq", "RABBITMQADMIN_TARGET_PORT": "81",
				"RABBITMQADMIN_TARGET_VHOST": "v",
				"RABBITMQADMIN_USERNAME":     "ada", "RABBITMQADMIN_PASSWORD": leak},
			files: v2, want: table{"api": "http://mq:81", "vhost": "v", "user": "ada", "password": leak},
		},
		"the file's password stays with its host": {
			env: table{"RABBITMQADMIN_TARGET_HOST": "other"}, files: v2, want: table{
				"api": "http://other:15672", "password": "guest",
			},
		},
		"only other nodes": {
			files: file("[staging]\nhostname = 'mq'\n"), want: table{"url": "amqp://localhost:5672"},
			note: "no settings under a [default]",
		},
		"broken": {
			files: file("[default\npassword s3cr3t\n"), fails: []string{
				".rabbitmqadmin.conf is neither TOML nor INI", "--url",
			},
		},
	})
}

func TestClusterOperatorPod(t *testing.T) {
	const user = "etc/rabbitmq/conf.d/11-default_user.conf"
	const login = "default_user = default_user_Ab1\ndefault_pass = s3cr3t-_x\n"
	want := table{
		"url": "amqp://localhost:5672", "api": "http://localhost:15672", "user": "default_user_Ab1",
		"password": "s3cr3t-_x",
	}
	noHome := table{"HOME": "", "RABBITMQ_PORT": "tcp://10.0.0.1:5672"}
	server := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	server.Close()

	checkAll(t, map[string]situation{
		"conf.d": {env: noHome, files: table{user: login}, want: want, from: table{"password": "ROOT/" + user}},
		"unquoted rabbitmqadmin file": {
			env: noHome, want: want,
			files: table{
				"var/lib/rabbitmq/.rabbitmqadmin.conf": "[default]\nusername = default_user_Ab1\npassword = " +
					"s3cr3t-_x\n",
			},
		},
		"TLS only, under a prefix": {
			env: noHome,
			files: table{
				user: login, "etc/rabbitmq-tls/tls.crt": string(pem.EncodeToMemory(&pem.Block{
					Type: "CERTIFICATE", Bytes: server.Certificate().Raw,
				})),
				"var/lib/rabbitmq/.rabbitmqadmin.conf": "[default]\nusername = default_user_Ab1\npassword = " +
					"s3cr3t-_x\n",
				"etc/rabbitmq/conf.d/90-userDefinedConfiguration.conf": "listeners.tcp = none\nlisteners.ssl.default " +
					"= 5671\n" +
					"management.ssl.port = 15671\nmanagement.path_prefix = /rmq\n",
			},
			want: table{"url": "amqps://localhost:5671", "api": "https://localhost:15671/rmq", "password": "s3cr3t-_x",
				"ca_file": "ROOT/etc/rabbitmq-tls/tls.crt", "server_name": "example.com"},
		},
		"a later file wins": {
			files: table{
				"etc/rabbitmq/rabbitmq.conf":  "listeners.tcp.default = 1\n",
				"etc/rabbitmq/conf.d/20.conf": "listeners.tcp.default = 0.0.0.0:5680 # moved\n",
			},
			want: table{"url": "amqp://localhost:5680", "api": "http://localhost:15672"},
		},
	})
}

func TestMountedSecret(t *testing.T) {
	secret := func(dir, kind string) table {
		return table{
			dir + "/type": kind, dir + "/host": "mq.shop.svc", dir + "/port": "5672\n", dir + "/username": "app",
			dir + "/password": "s3cr3t/@#",
		}
	}
	want := table{
		"url": "amqp://mq.shop.svc:5672", "api": "http://mq.shop.svc:15672", "user": "app", "password": "s3cr3t/@#",
	}
	checkAll(t, map[string]situation{
		"a usual place": {
			files: secret("etc/secrets/mq", "rabbitmq"), want: want, from: table{
				"password": "ROOT/etc/secrets/mq/password",
			},
		},
		"a service binding": {
			files: secret("b/mq", "rabbitmq"), env: table{"SERVICE_BINDING_ROOT": "ROOT/b"}, want: want,
		},
		"a named folder": {
			files: secret("opt/mq", ""), env: table{"BOLTHOLE_SECRET_DIR": "ROOT/opt/mq"}, want: want,
		},
		"connection_string": {
			files: table{"etc/rabbitmq-admin/connection_string": "amqp://app:s3cr3t@mq:5672/"}, want: table{
				"url": "amqp://mq:5672", "password": leak, "vhost": "/",
			},
		},
		"a database's secret": {
			files: secret("etc/secrets/db", "postgresql"), want: table{
				"url": "amqp://localhost:5672", "password": "guest",
			},
		},
		"a wrong folder": {
			env: table{"BOLTHOLE_SECRET_DIR": "ROOT/none"}, fails: []string{
				"BOLTHOLE_SECRET_DIR", "host or connection_string",
			},
		},
	})
}

func TestBrokerImages(t *testing.T) {
	checkAll(t, map[string]situation{
		"official": {
			env: table{
				"RABBITMQ_DEFAULT_USER": "admin", "RABBITMQ_DEFAULT_PASS": leak, "RABBITMQ_DEFAULT_VHOST": "shop",
			},
			want: table{"url": "amqp://localhost:5672", "user": "admin", "password": leak, "vhost": "shop"},
		},
		"Bitnami": {
			env: table{"RABBITMQ_USERNAME": "user", "RABBITMQ_PASSWORD": leak, "RABBITMQ_VHOST": "shop",
				"RABBITMQ_NODE_PORT_NUMBER": "5700", "RABBITMQ_MANAGEMENT_PORT_NUMBER": "8080"},
			want: table{
				"url": "amqp://localhost:5700", "api": "http://localhost:8080", "user": "user", "password": leak,
				"vhost": "shop",
			},
		},
		"Bitnami's _FILE wins": {
			env: table{
				"RABBITMQ_USERNAME": "user", "RABBITMQ_PASSWORD": "old", "RABBITMQ_PASSWORD_FILE": "ROOT/pw",
				"RABBITMQ_NODE_PORT_NUMBER_FILE": "ROOT/port",
			},
			files: table{"pw": "s3cr3t\n", "port": "5700\n"},
			want:  table{"password": leak, "url": "amqp://localhost:5700"}, from: table{
				"password": "RABBITMQ_PASSWORD_FILE",
			},
		},
		"Bitnami's _FILE is missing": {
			env: table{"RABBITMQ_PASSWORD_FILE": "ROOT/none"}, fails: []string{"RABBITMQ_PASSWORD_FILE", "none"},
		},
	})
}
