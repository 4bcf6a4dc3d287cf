package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (m machine) namedSecret() (*layer, error) {
	dir := os.Getenv("BOLTHOLE_SECRET_DIR")
	if dir == "" {
		return newLayer(""), nil
	}
	l := secretIn(dir)
	if !l.has("url") {
		return nil, fmt.Errorf("BOLTHOLE_SECRET_DIR: %s has no readable file named host or connection_string", dir)
	}
	return l, nil
}

// mountedSecret looks for the Cluster Operator's default-user secret where
// pods usually mount secrets and service bindings.
func (m machine) mountedSecret() (*layer, error) {
	patterns := []string{
		"/bindings/*", "/etc/rabbitmq*", "/etc/secrets", "/etc/secrets/*", "/run/secrets/*", "/var/run/secrets/*",
		"/mnt/secrets/*",
	}
	for i, pattern := range patterns {
		patterns[i] = m.root + pattern
	}
	if root := os.Getenv("SERVICE_BINDING_ROOT"); root != "" {
		patterns[0] = filepath.Join(root, "*")
	}
	for _, pattern := range patterns {
		dirs, _ := filepath.Glob(pattern)
		for _, dir := range dirs {
			// A database's secret has the same host, username and password files.
			kind, _ := readLine(filepath.Join(dir, "type"))
			uri, _ := readLine(filepath.Join(dir, "connection_string"))
			if kind == "rabbitmq" || strings.HasPrefix(uri, "amqp") {
				return secretIn(dir), nil
			}
		}
	}
	return newLayer(""), nil
}

func secretIn(dir string) *layer {
	l := newLayer("the secret in " + dir)
	read := func(name string) (text, path string) {
		path = filepath.Join(dir, name)
		text, _ = readLine(path) // each file is optional
		return text, path
	}
	for key, name := range map[string]string{"user": "username", "password": "password", "vhost": "virtual-host"} {
		text, path := read(name)
		l.set(key, text, path)
	}
	uri, uriPath := read("connection_string")
	host, hostPath := read("host")
	if host == "" {
		l.set("url", uri, uriPath)
		return l
	}
	// The parts come first, since they need no escaping. Only the vhost may have no file of its own.
	port, _ := read("port")
	l.set("url", amqpAddress(host, cmp.Or(port, "5672")), hostPath)
	if urls, _ := parseURLs(uri, "amqp"); urls != nil {
		l.set("vhost", strings.TrimPrefix(urls[0].Path, "/"), uriPath)
	}
	return l
}
