package acceptance

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// keyPair is a generated certificate with its key, in memory and in PEM files.
type keyPair struct {
	cert              *x509.Certificate
	key               *rsa.PrivateKey
	certFile, keyFile string
}

// newKeyPair makes a certificate for a name; without a signer it is a CA's.
func newKeyPair(t *testing.T, name string, signer *keyPair, until time.Time) *keyPair {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	brokertest.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, BasicConstraintsValid: true,
	}
	if signer == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
		signer = &keyPair{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.cert, &key.PublicKey, signer.key)
	brokertest.Must(t, err)
	cert, err := x509.ParseCertificate(der)
	brokertest.Must(t, err)
	return &keyPair{
		cert, key, pemFile(t, "CERTIFICATE", der), pemFile(t, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
	}
}

func pemFile(t *testing.T, kind string, der []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.pem")
	brokertest.Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func (k *keyPair) flags() string { return " --cert-file " + k.certFile + " --key-file " + k.keyFile }

func (k *keyPair) publicKeyFile(t *testing.T) string {
	t.Helper()
	der, err := x509.MarshalPKIXPublicKey(&k.key.PublicKey)
	brokertest.Must(t, err)
	return pemFile(t, "PUBLIC KEY", der)
}

// token signs a JWT for the resource server "rabbitmq", as an OAuth 2 provider would.
func (k *keyPair) token(t *testing.T, until time.Time, scopes ...string) string {
	t.Helper()
	encode := base64.RawURLEncoding.EncodeToString
	claims, err := json.Marshal(map[string]any{
		"sub": "oncall", "aud": []string{"rabbitmq"}, "exp": until.Unix(), "scope": scopes,
	})
	brokertest.Must(t, err)
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT","kid":"test"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, k.key, crypto.SHA256, digest[:])
	brokertest.Must(t, err)
	return signed + "." + encode(signature)
}
