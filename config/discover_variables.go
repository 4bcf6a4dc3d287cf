package config

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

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
	l := newLayer("the RABBITMQ_DEFAULT_* variables")
	l.defaultLogin = true
	return l, l.setFromImage(
		"user", "RABBITMQ_DEFAULT_USER", "password", "RABBITMQ_DEFAULT_PASS", "vhost", "RABBITMQ_DEFAULT_VHOST")
}

// bitnamiImage also serves the app pods that have the same names beside RABBITMQ_HOST.
func (m machine) bitnamiImage() (*layer, error) {
	l, ports := newLayer("the RABBITMQ_* variables"), newLayer("")
	err := cmp.Or(
		l.setFromImage("user", "RABBITMQ_USERNAME", "user", "RABBITMQ_USER",
			"password", "RABBITMQ_PASSWORD", "password", "RABBITMQ_PASS", "vhost", "RABBITMQ_VHOST"),
		ports.setFromImage("amqp", "RABBITMQ_NODE_PORT_NUMBER",
			"api", "RABBITMQ_MANAGEMENT_PORT_NUMBER", "api", "RABBITMQ_MANAGER_PORT_NUMBER"))

	host, port := os.Getenv("RABBITMQ_HOST"), os.Getenv("RABBITMQ_PORT")
	if !isNumber(port) { // a Service named rabbitmq makes it tcp://10.0.0.1:5672
		port = ""
	}
	switch {
	case host != "":
		l.set("url", amqpAddress(host, cmp.Or(port, "5672")), "RABBITMQ_HOST")
	case port != "":
		l.set("url", amqpAddress("localhost", port), "RABBITMQ_PORT")
	default:
		l.defaultLogin = true
	}
	if host == "" && l.values["password"].Text != "guest" {
		l.impliedUser = Value{"user", bitnamiUser, bitnamiDefaults}
	}
	// In the broker's own container no port is a guess: the unnamed one is the default.
	if amqp, api := ports.values["amqp"], ports.values["api"]; len(ports.values) > 0 {
		host = cmp.Or(host, "localhost")
		l.set("url", address("amqp", host, cmp.Or(amqp.Text, "5672")), cmp.Or(amqp.Source, api.Source))
		l.set("api", address("http", host, cmp.Or(api.Text, "15672")), cmp.Or(api.Source, amqp.Source))
	}
	return l, err
}

const (
	bitnamiUser     = "user"
	bitnamiDefaults = "the Bitnami image's defaults"
)

// bitnamiLogin is what that image has in place of guest.
func (m machine) bitnamiLogin() (*layer, error) {
	l := newLayer(bitnamiDefaults)
	if os.Getenv("BITNAMI_APP_NAME") == "rabbitmq" {
		user := cmp.Or(os.Getenv("RABBITMQ_USERNAME"), os.Getenv("RABBITMQ_DEFAULT_USER"), bitnamiUser)
		l.set("user", user, bitnamiDefaults)
		l.set("password", "bitnami", bitnamiDefaults)
	}
	return l, nil
}

// setFromImage is like variables, but as in a broker's image NAME_FILE names a file that outranks NAME.
func (l *layer) setFromImage(pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		key, name := pairs[i], pairs[i+1]
		if path := os.Getenv(name + "_FILE"); path != "" {
			text, err := readLine(path)
			if err != nil {
				return fmt.Errorf("%s_FILE: %w", name, err)
			}
			l.set(key, text, name+"_FILE")
		}
		l.set(key, os.Getenv(name), name)
	}
	return nil
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

func amqpAddress(host, port string) string {
	if port == defaultPorts["amqps"] {
		return address("amqps", host, port)
	}
	return address("amqp", host, port)
}
