package config

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// nodeConfig reads the configuration of a broker on this machine, such as the
// one that the Cluster Operator writes into its pods.
func (m machine) nodeConfig() (*layer, error) {
	conf := m.readNodeConfig()
	l := newLayer("the broker's configuration in " + m.root + "/etc/rabbitmq")
	for key, name := range map[string]string{
		"user": "default_user", "password": "default_pass", "vhost": "default_vhost",
	} {
		l.set(key, conf[name].Text, conf[name].Source)
	}

	plain, secure := conf["listeners.tcp.default"], conf["listeners.ssl.default"]
	api, secureAPI, prefix := conf["management.tcp.port"], conf["management.ssl.port"], conf["management.path_prefix"]
	source := cmp.Or(plain.Source, api.Source, secure.Source, secureAPI.Source, prefix.Source)
	if source == "" {
		return l, nil
	}
	amqpURL := listenerAddress("amqp", "", cmp.Or(plain.Text, "5672"))
	if conf["listeners.tcp"].Text == "none" {
		amqpURL = listenerAddress("amqps", "", cmp.Or(secure.Text, "5671"))
	}
	apiURL := listenerAddress("http", conf["management.tcp.ip"].Text, cmp.Or(api.Text, "15672"))
	if api.Text == "" && secureAPI.Text != "" {
		apiURL = listenerAddress("https", conf["management.ssl.ip"].Text, secureAPI.Text)
	}
	l.set("url", amqpURL, source)
	l.set("api", apiURL+"/"+strings.Trim(prefix.Text, "/"), cmp.Or(api.Source, secureAPI.Source, source))
	if strings.HasPrefix(amqpURL, "amqps") || strings.HasPrefix(apiURL, "https") {
		l.trustOwnCertificate(cmp.Or(conf["ssl_options.certfile"].Text, m.root+"/etc/rabbitmq-tls/tls.crt"))
	}
	return l, nil
}

// readNodeConfig merges the files that this user can read, in the broker's order.
func (m machine) readNodeConfig() map[string]Value {
	paths, _ := filepath.Glob(m.root + "/etc/rabbitmq/conf.d/*.conf")
	conf := map[string]Value{}
	for _, path := range append([]string{m.root + "/etc/rabbitmq/rabbitmq.conf"}, paths...) {
		file, err := ini.LoadSources(ini.LoadOptions{
			KeyValueDelimiters: "=", SpaceBeforeInlineComment: true, IgnoreContinuation: true,
			SkipUnrecognizableLines: true,
		}, path)
		if err != nil {
			continue
		}
		for key, text := range file.Section("").KeysHash() {
			conf[key] = Value{key, text, path}
		}
	}
	return conf
}

// listenerAddress is how to reach a listener given as a port or as ip:port.
func listenerAddress(scheme, ip, listener string) string {
	if colon := strings.LastIndex(listener, ":"); colon >= 0 {
		ip, listener = strings.Trim(listener[:colon], "[]"), listener[colon+1:]
	}
	if ip == "" || net.ParseIP(ip).IsUnspecified() {
		ip = "localhost"
	}
	return address(scheme, ip, listener)
}

// trustOwnCertificate lets the broker's certificate pass on localhost, a name it seldom has.
func (l *layer) trustOwnCertificate(path string) {
	text, _ := readText(path)
	block, _ := pem.Decode(text)
	if block == nil {
		return
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return
	}
	l.set("ca_file", path, path)
	if len(cert.DNSNames) > 0 {
		l.set("server_name", strings.Replace(cert.DNSNames[0], "*", "localhost", 1), path)
	}
}
