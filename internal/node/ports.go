package node

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

// A node binds its ports seconds after they are chosen, and again after a
// restart. So they lie below the range from which the system serves "any port".
const (
	firstPort = 20000
	portCount = 12000
)

// claims holds a UDP socket for each chosen port, which tells other processes
// that run nodes to choose another.
var claims sync.Map

// FreePorts returns loopback ports that nothing listens on, and that are this process's from now on.
func FreePorts(count int) ([]int, error) {
	var ports []int
	var err error
	for _, offset := range rand.Perm(portCount) {
		if len(ports) == count {
			return ports, nil
		}
		if err = claim(firstPort + offset); err == nil {
			ports = append(ports, firstPort+offset)
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}

func claim(port int) error {
	mark, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp", loopback(port))
	if err != nil {
		_ = mark.Close()
		return err
	}
	claims.Store(port, mark)
	return probe.Close()
}

func listening(port int) bool {
	conn, err := net.DialTimeout("tcp", loopback(port), time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
