// Package readygate tells an application replica whether its PostgreSQL database is safe for its build.
//
// A [Gate] starts closed, subscribes to every server that it is given, and is open only while one of them has vouched
// for the database within its lease. Each unbroken time for which it is open is an [Activation], which is a
// [context.Context].
package readygate

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Options says which servers to ask, what to ask them, and with which credentials. Servers and Contract are required.
// The files are read again for each connection, so they rotate without a restart.
type Options struct {
	// Servers lists each as HOST:PORT. Every address of every name is watched.
	Servers []string
	// Contract is the one that this build was made for, as NAME@VERSION.
	Contract string
	// Target says which of the servers' databases. It may be empty if only one has the contract.
	Target string
	// Role is what the build logs in as. If it is empty, the recorded role of every profile must pass.
	Role string
	// Profile is the one to hold the role to, if not the server's default.
	Profile string
	// Digest is the SHA-256 digest that the server's copy of the contract must have, in hexadecimal.
	Digest string

	// TLS turns on TLS. CAFile, ClientCertFile and ServerName each imply it.
	TLS bool
	// CAFile holds the authorities to trust, as PEM, in place of the system's.
	CAFile string
	// ClientCertFile and ClientKeyFile hold a certificate chain and its unencrypted key, as PEM. Give both or neither.
	ClientCertFile, ClientKeyFile string
	// ServerName is the name or IP address that certificates must have, in place of each server's HOST.
	ServerName string
	// TokenFile's first line that is not blank is a bearer token. It needs TLS, except on loopback.
	TokenFile string
}

// server is one entry of [Options.Servers].
type server struct{ host, port string }

func (s server) String() string { return net.JoinHostPort(s.host, s.port) }

func (s server) isLoopback() bool { return s.host == "localhost" || net.ParseIP(s.host).IsLoopback() }

func (o *Options) usesTLS() bool {
	return o.TLS || o.CAFile != "" || o.ClientCertFile != "" || o.ServerName != ""
}

// check gives the servers, or what is wrong. It reads the files too, so that a mistake does not pass for an outage.
func (o *Options) check() ([]server, error) {
	if name, version, _ := strings.Cut(o.Contract, "@"); name == "" || version == "" {
		return nil, errors.New("the contract must be NAME@VERSION")
	}
	if len(o.Servers) == 0 {
		return nil, errors.New("at least one server is needed")
	}
	if (o.ClientCertFile == "") != (o.ClientKeyFile == "") {
		return nil, errors.New("ClientCertFile and ClientKeyFile go together")
	}
	var servers []server
	for number, text := range o.Servers {
		host, port, _ := net.SplitHostPort(text)
		// The text is not quoted, since a database URL that was given by mistake has a password.
		if value, err := strconv.ParseUint(port, 10, 16); err != nil || value == 0 || host == "" || strings.ContainsAny(host, "@/ ") {
			return nil, fmt.Errorf("server %d must be HOST:PORT", number+1)
		}
		next := server{host, port}
		if o.TokenFile != "" && !o.usesTLS() && !next.isLoopback() {
			return nil, fmt.Errorf("a token needs TLS, since %s is not on loopback", next)
		}
		servers = append(servers, next)
	}
	_, err := o.readSecrets()
	return servers, err
}
