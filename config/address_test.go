package config

import (
	"net/url"
	"testing"

	"pgregory.net/rapid"
)

func TestURLsAsPeopleWriteThem(t *testing.T) {
	amqp := func(text string, want table) situation { return situation{flags: table{"url": text}, want: want} }
	api := func(text string, want table) situation { return situation{flags: table{"api": text}, want: want} }
	checkAll(t, map[string]situation{
		"whole": amqp("amqp://ops:s3cr3t@mq:5673/orders", table{
			"url": "amqp://mq:5673", "vhost": "orders", "user": "ops", "password": leak, "api_user": "ops",
			"api_password": leak}),
		"bare": amqp("amqp://mq", table{
			"url": "amqp://mq:5672", "vhost": "/", "user": "guest", "password": "guest",
		}),
		"trailing slash": amqp("amqp://mq/", table{"vhost": "/"}),
		"two slashes":    amqp("amqp://mq//", table{"vhost": "/"}),
		"encoded vhost":  amqp("amqp://mq/%2Fa%20b", table{"vhost": "/a b"}),
		"TLS":            amqp("AMQPS://mq", table{"url": "amqps://mq:5671"}),
		"IPv6": amqp("amqp://[2001:db8::1]/x", table{
			"url": "amqp://[2001:db8::1]:5672", "api": "http://[2001:db8::1]:15672",
		}),
		"pasted":       amqp(" amqp://mq/orders\r\n", table{"vhost": "orders"}),
		"bare @ and ,": amqp("amqp://ops:s3cr3t@,x@mq", table{"url": "amqp://mq:5672", "password": "s3cr3t@,x"}),
		"several nodes": amqp("amqp://ops:s3cr3t@a/x, amqp://b:5673;amqps://c", table{
			"url": "amqp://a:5672,amqp://b:5673,amqps://c:5671", "api": "http://a:15672,http://b:15672,https://c:15671",
			"vhost": "x"}),
		"TLS parameters": amqp(
			"amqps://mq?cacertfile=/absent.pem&server_name_indication=mq.internal&auth_mechanism=EXTERNAL&password=s3cr3t",
			table{"ca_file": "/absent.pem", "server_name": "mq.internal", "auth": "external"}),

		"API alone": api("http://ops:s3cr3t@mq:15672", table{
			"api": "http://mq:15672", "url": "amqp://mq:5672", "user": "ops", "password": leak,
		}),
		"with /api": api("https://mq/rmq/api/", table{"api": "https://mq:443/rmq", "url": "amqps://mq:5671"}),
		"web UI":    api("http://mq:15672/#/queues/%2F/orders", table{"api": "http://mq:15672"}),
	})
}

func TestTheOtherEndpointIsDerived(t *testing.T) {
	situations := map[string]situation{}
	for amqp, api := range map[string]string{
		"amqp://mq:5672":                              "http://mq:15672",
		"amqps://mq":                                  "https://mq:15671",
		"amqps://fast-fox.rmq.cloudamqp.com/abc":      "https://fast-fox.rmq.cloudamqp.com:443",
		"amqp://fast-fox.rmq.cloudamqp.com/abc":       "https://fast-fox.rmq.cloudamqp.com:443",
		"amqps://b-1.mq.eu-west-1.amazonaws.com:5671": "https://b-1.mq.eu-west-1.amazonaws.com:443,https://b-1.mq.eu-west-1.amazonaws.com:15671",
		"amqps://b-1.mq.eu-west-1.on.aws":             "https://b-1.mq.eu-west-1.on.aws:443,https://b-1.mq.eu-west-1.on.aws:15671",
		"amqp://localhost:5673":                       "http://localhost:15673",
		"amqp://127.0.0.1:40123":                      "", // a tunnel: 15672 here would be another broker's
	} {
		situations[amqp] = situation{flags: table{"url": amqp}, want: table{"api": api}}
	}
	checkAll(t, situations)
}

func TestBadURLsAreExplainedAndNotQuoted(t *testing.T) {
	situations := map[string]situation{
		"AMQP as the API": {
			env: table{"BOLTHOLE_API": "amqp://ops:s3cr3t@mq"}, fails: []string{
				"BOLTHOLE_API", "http://", "goes in --url",
			},
		},
	}
	for text, cause := range map[string]string{
		"mq:5672":                       "must start with amqp://",
		"ops:s3cr3t@mq":                 "must start with amqp://",
		"http://ops:s3cr3t@mq:15672":    "goes in --api",
		"amqp://ops:s3cr3t/x@mq":        "%2F",
		"amqp://ops:1#s3cr3t@mq":        "%23",
		"amqp://ops:s3cr3t%zz@mq":       "percent-encoded",
		"amqp://ops:s3cr3t":             "port must be a number",
		"amqp://ops:s3cr3t@mq:70000":    "from 1 to 65535",
		"amqp://ops:s3cr3t@/x":          "no host",
		"amqp://ops:s3cr3t@a:5672,b:56": "whole URL",
	} {
		situations[text] = situation{flags: table{"url": text}, fails: []string{"--url", cause}}
	}
	checkAll(t, situations)
}

func TestAnyEncodedLoginAndVhostComeBack(t *testing.T) {
	m := newMachine(t, nil, nil)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(1, 20, -1)
		user, password, vhost := text.Draw(t, "user"), text.Draw(t, "password"), text.Draw(t, "vhost")
		escape := func(s string) string { return url.User(s).String() }
		s, err := m.resolve(table{"url": "amqp://" + escape(user) + ":" + escape(password) + "@mq/" + escape(vhost)})
		if err != nil {
			t.Fatal(err)
		}
		secrets, err := s.Credentials(t.Context())
		if err != nil || s.User != user || secrets.Password != password || s.Vhost != vhost {
			t.Fatalf("got %q, %q, %q, %v", s.User, secrets.Password, s.Vhost, err)
		}
	})
}
