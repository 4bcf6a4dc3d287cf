package node

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHomeOutranksThePinnedVersionInEitherLayout(t *testing.T) {
	t.Setenv(VersionEnv, "4.2.5")
	for _, layout := range []string{"lib/rabbitmq/sbin", "sbin"} {
		home := t.TempDir()
		sbin := filepath.Join(home, layout)
		if err := os.MkdirAll(sbin, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(sbin, "rabbitmq-server"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv(HomeEnv, home)
		found, err := Find(t.Context(), io.Discard)
		if err != nil || found.sbin != sbin {
			t.Errorf("found %+v and %v, want %s", found, err, sbin)
		}
	}
}

func TestAHomeWithoutRabbitMQIsAnError(t *testing.T) {
	for home, cause := range map[string]string{t.TempDir(): "sbin/rabbitmq-server", "rabbitmq": "absolute"} {
		t.Setenv(HomeEnv, home)
		_, err := Find(t.Context(), io.Discard)
		for _, want := range []string{HomeEnv, home, cause} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	}
}
