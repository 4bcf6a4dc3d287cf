package config

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
)

// localNode reads the configuration of a broker on this machine, such as the
// one that the Cluster Operator writes into its pods.
func (m machine) localNode() (*layer, error) {
	conf := m.readNodeConfig()
	l := newLayer("the broker's configuration in " + conf.dir)
	l.notes, l.defaultLogin = conf.notes, true
	l.setDefaultUser(conf)

	amqpURLs, amqpSource := conf.amqpListeners()
	apiURL, apiSource := conf.apiListener()
	if conf.unknown != nil {
		return nil, fmt.Errorf("%w\n  Set it as the broker has it, or name the broker with --url and --api",
			conf.unknown)
	}
	if amqpSource == "" && apiSource == "" {
		return l, nil
	}
	l.set("url", amqpURLs, cmp.Or(amqpSource, apiSource))
	l.set("api", apiURL, cmp.Or(apiSource, amqpSource))
	if strings.HasPrefix(amqpURLs, "amqps") || strings.HasPrefix(apiURL, "https") {
		l.trustOwnCertificate(cmp.Or(conf.get("ssl_options.certfile").Text, conf.get("management.ssl.certfile").Text,
			m.root+"/etc/rabbitmq-tls/tls.crt"))
	}
	return l, nil
}

func (l *layer) setDefaultUser(conf *nodeConfig) {
	for _, names := range [][2]string{
		{"vhost", "default_vhost"}, {"user", "default_user"}, {"password", "default_pass"},
	} {
		key := names[0]
		v, err := conf.expand(names[1])
		if key == "password" && strings.HasPrefix(v.Text, "encrypted:") {
			err = fmt.Errorf("%s in %s is encrypted", v.Key, v.Source)
		}
		if err == nil {
			l.set(key, v.Text, v.Source)
			continue
		}
		l.note("Passed over: %v.", err)
		if key == "user" {
			return // its password must not be tried for another user
		}
	}
}

// amqpListeners returns the URLs of the plain listeners, or of the TLS ones
// where those are off. The source is "" if nothing about them is configured.
func (c *nodeConfig) amqpListeners() (urls, source string) {
	plain, plainSource := c.listeners("amqp", "listeners.tcp.")
	secure, secureSource := c.listeners("amqps", "listeners.ssl.")
	if off := c.get("listeners.tcp"); off.Text == "none" {
		return cmp.Or(secure, listenerAddress("amqps", "", "5671")), cmp.Or(secureSource, off.Source)
	}
	// The broker applies its files after its variables, so a listener in a file outranks these.
	ip, port := c.variable("NODE_IP_ADDRESS"), c.variable("NODE_PORT")
	if !isNumber(port.Text) { // a Service named rabbitmq-node makes it tcp://10.0.0.1:5672
		port = Value{}
	}
	if ip.Text == "auto" {
		ip = Value{}
	}
	return cmp.Or(plain, listenerAddress("amqp", ip.Text, cmp.Or(port.Text, "5672"))),
		cmp.Or(plainSource, port.Source, ip.Source, secureSource)
}

// listeners joins the URLs of the keys with a prefix, whatever name follows it.
func (c *nodeConfig) listeners(scheme, prefix string) (urls, source string) {
	var local, others []string
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		v := c.get(key)
		source = cmp.Or(source, v.Source)
		url := listenerAddress(scheme, "", v.Text)
		if parsed, _ := parseURLs(url, "amqp"); parsed != nil && hostOf(parsed[0]) == "localhost" {
			local = append(local, url)
		} else {
			others = append(others, url)
		}
	}
	// Loopback comes first, since guest may log in only there.
	return strings.Join(slices.Compact(append(local, others...)), ","), source
}

// apiListener returns the management plugin's URL. The source is "" if nothing about it is configured.
func (c *nodeConfig) apiListener() (url, source string) {
	prefix := c.get("management.path_prefix")
	path := "/" + strings.Trim(prefix.Text, "/")
	for _, kind := range []string{"management.tcp", "management.listener", "management.ssl"} {
		ip, port := c.get(kind+".ip"), c.get(kind+".port")
		if ip.Text == "" && port.Text == "" {
			continue
		}
		scheme, usualPort := "http", "15672"
		if kind == "management.ssl" || c.get(kind+".ssl").Text == "true" {
			scheme, usualPort = "https", "15671"
		}
		return listenerAddress(scheme, ip.Text, cmp.Or(port.Text, usualPort)) + path, cmp.Or(port.Source, ip.Source)
	}
	return listenerAddress("http", "", "15672") + path, prefix.Source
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
