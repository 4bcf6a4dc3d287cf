package config

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// sources are where other software keeps a broker's settings, best first. Each
// returns a layer with no values if it finds nothing.
var sources = []func(machine) (*layer, error){
	machine.namedSecret,
	machine.appURL,
	machine.rabtap,
	machine.rabbitmqadmin,
	machine.officialImage,
	machine.bitnamiImage,
	machine.nodeConfig,
	machine.mountedSecret,
}

// discover adds the sources that are about the same broker as the layers so
// far, until there is an address and a login.
func (s *stack) discover(m machine) error {
	for _, source := range sources {
		if s.has("url", "api") && s.hasLogin() {
			break
		}
		l, err := source(m)
		if err == nil {
			err = l.parse()
		}
		if err == nil && l.note != "" && !s.has("url", "api") {
			s.notes = append(s.notes, l.note)
		}
		switch {
		case err != nil && !s.has("url", "api"):
			return err
		case err != nil: // another program's settings must not stand in the way of a given address
			s.notes = append(s.notes, "Passed over: "+firstLine([]byte(err.Error()))+".")
			continue
		case len(l.values) == 0:
			continue
		}
		l.local = !l.hasAddress()
		if why := s.disagreement(l); why != "" {
			s.passOver(l, why)
			continue
		}
		s.layers = append(s.layers, l)
	}
	return nil
}

func (s *stack) hasLogin() bool {
	return s.has(forms("password")...) || s.has(forms("api_password")...) || s.has(forms("token")...) || s.has("auth")
}

// variables makes a layer from pairs of a key and the variable that holds it.
func variables(name string, pairs ...string) *layer {
	l := newLayer(name)
	for i := 0; i < len(pairs); i += 2 {
		l.set(pairs[i], os.Getenv(pairs[i+1]), pairs[i+1])
	}
	return l
}

func (m machine) appURL() (*layer, error) {
	l := variables("", "url", "RABBITMQ_URL", "url", "AMQP_URL", "url", "CLOUDAMQP_URL")
	l.name = l.values["url"].Source
	return l, nil
}

func (m machine) rabtap() (*layer, error) {
	l := variables("the RABTAP_* variables", "url", "RABTAP_AMQPURI", "api", "RABTAP_APIURI",
		"cert_file", "RABTAP_TLS_CERTFILE", "key_file", "RABTAP_TLS_KEYFILE", "ca_file", "RABTAP_TLS_CAFILE")
	// Given a certificate and a URL without a user, rabtap logs in with the certificate.
	if uri := l.values["url"]; l.has("cert_file") && strings.HasPrefix(uri.Text, "amqps://") &&
		!strings.Contains(uri.Text, "@") {
		l.set("auth", "external", l.values["cert_file"].Source)
	}
	return l, nil
}

func (m machine) officialImage() (*layer, error) {
	return variables("the RABBITMQ_DEFAULT_* variables",
		"user", "RABBITMQ_DEFAULT_USER", "password", "RABBITMQ_DEFAULT_PASS", "vhost", "RABBITMQ_DEFAULT_VHOST"), nil
}

// bitnamiImage also serves the app pods that have the same names beside RABBITMQ_HOST.
func (m machine) bitnamiImage() (*layer, error) {
	l := newLayer("the RABBITMQ_* variables")
	var failed error
	read := func(name string) (text, source string) {
		if os.Getenv(name+"_FILE") == "" {
			return os.Getenv(name), name
		}
		text, err := readLine(os.Getenv(name + "_FILE"))
		if err != nil {
			failed = fmt.Errorf("%s_FILE: %w", name, err)
		}
		return text, name + "_FILE"
	}
	for key, name := range map[string]string{
		"user": "RABBITMQ_USERNAME", "password": "RABBITMQ_PASSWORD", "vhost": "RABBITMQ_VHOST",
	} {
		text, source := read(name)
		l.set(key, text, source)
	}
	host := cmp.Or(os.Getenv("RABBITMQ_HOST"), "localhost")
	if os.Getenv("RABBITMQ_HOST") != "" {
		port := os.Getenv("RABBITMQ_PORT")
		if _, err := strconv.Atoi(port); err != nil { // a Service named rabbitmq makes it tcp://10.0.0.1:5672
			port = "5672"
		}
		l.set("url", amqpAddress(host, port), "RABBITMQ_HOST")
	}
	// In the broker's own container no port is a guess: the unnamed one is the default.
	port, source := read("RABBITMQ_NODE_PORT_NUMBER")
	apiPort, apiSource := read("RABBITMQ_MANAGEMENT_PORT_NUMBER")
	if port != "" || apiPort != "" {
		l.set("url", address("amqp", host, cmp.Or(port, "5672")), source)
		l.set("api", address("http", host, cmp.Or(apiPort, "15672")), apiSource)
	}
	return l, failed
}

func amqpAddress(host, port string) string {
	if port == defaultPorts["amqps"] {
		return address("amqps", host, port)
	}
	return address("amqp", host, port)
}
