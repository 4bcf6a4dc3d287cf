package config

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// Credentials reads the secrets and certificates that the settings point to,
// and runs the commands that print them. Each call does so afresh.
func (s *Settings) Credentials(ctx context.Context) (c Credentials, err error) {
	if c.TLS, err = s.tlsConfig(); err != nil {
		return c, err
	}
	c.Token, err = s.secret(ctx, "token")
	if err != nil || c.Token != "" {
		return c, err
	}
	if c.Password, err = s.secret(ctx, "password"); err != nil {
		return c, err
	}
	if c.APIPassword, err = s.secret(ctx, "api_password"); err != nil {
		return c, err
	}
	if s.APIUser == s.values["user"].Text {
		c.APIPassword = cmp.Or(c.APIPassword, c.Password)
	}
	switch {
	case s.External:
	case c.Password == "":
		err = fmt.Errorf("user %q (from %s) has no password\n  Set BOLTHOLE_PASSWORD, or give --password-file", s.User,
			s.values["user"].Source)
	case c.APIPassword == "":
		err = fmt.Errorf("API user %q (from %s) has no password\n  Set BOLTHOLE_API_PASSWORD", s.APIUser,
			s.values["api_user"].Source)
	}
	return c, err
}

// secret returns "" only if it is given in no form.
func (s *Settings) secret(ctx context.Context, name string) (text string, err error) {
	var from Value
	switch {
	case s.values[name+"_env"].Text != "":
		from = s.values[name+"_env"]
		text = os.Getenv(from.Text)
		if text == "" {
			err = fmt.Errorf("the variable %s is not set", from.Text)
		}
	case s.values[name+"_file"].Text != "":
		from = s.values[name+"_file"]
		text, err = readLine(from.Text)
	case s.values[name+"_command"].Text != "":
		from = s.values[name+"_command"]
		text, err = runLine(ctx, from.Text, s.Timeout)
	default:
		return s.values[name].Text, nil
	}
	if err == nil && text == "" {
		err = errors.New("its first line is empty")
	}
	if err != nil {
		return "", fmt.Errorf("cannot get the secret from %s (%s): %w", from.Key, from.Source, err)
	}
	return text, nil
}

func runLine(ctx context.Context, command string, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, "cmd", "/C", command)
	}
	cmd.WaitDelay = 100 * time.Millisecond // an agent that it starts may keep the pipes open
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("the command did not finish within --timeout %s", timeout)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%w: %s", err, cmp.Or(firstLine(bytes.TrimSpace(exit.Stderr)), "no message"))
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", err
	}
	return firstLine(out), nil
}

func (s *Settings) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{
		ServerName: s.values["server_name"].Text, InsecureSkipVerify: s.values["insecure"].Text == "true",
	}
	if ca := s.values["ca_file"]; ca.Text != "" {
		pem, err := readText(ca.Text)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA certificate (%s): %w", ca.Source, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s (%s) holds no certificate in PEM form", ca.Text, ca.Source)
		}
	}
	cert, key := s.values["cert_file"], s.values["key_file"]
	if cert.Text == "" {
		if needs := cmp.Or(key.Source, s.values["auth"].Source); key.Text != "" || s.External {
			return nil, fmt.Errorf("%s needs a client certificate\n  Give --cert-file", needs)
		}
		return config, nil
	}
	certPEM, certErr := readText(cert.Text)
	keyPEM, keyErr := readText(cmp.Or(key.Text, cert.Text))
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err := cmp.Or(certErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("cannot load the client certificate (%s): %w\n  --cert-file and --key-file take PEM "+
			"files, and a key without a passphrase", cert.Source, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
