package readygate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// secrets is what the files held when one connection was made.
type secrets struct {
	transport credentials.TransportCredentials
	token     string
}

// readSecrets gives errors that name a file, and never quote it.
func (o *Options) readSecrets() (read secrets, err error) {
	if o.TokenFile != "" {
		if read.token, err = readToken(o.TokenFile); err != nil {
			return read, err
		}
	}
	if !o.usesTLS() {
		read.transport = insecure.NewCredentials()
		return read, nil
	}
	config := &tls.Config{}
	if o.CAFile != "" {
		authorities, err := readText(o.CAFile)
		if err != nil {
			return read, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return read, fmt.Errorf("%s has no certificate in PEM form", o.CAFile)
		}
	}
	if o.ClientCertFile != "" {
		identity, err := readIdentity(o.ClientCertFile, o.ClientKeyFile)
		if err != nil {
			return read, err
		}
		config.Certificates = []tls.Certificate{identity}
	}
	read.transport = credentials.NewTLS(config)
	return read, nil
}

// readText leaves out the byte order mark that some editors write.
func readText(file string) (string, error) {
	content, err := os.ReadFile(file)
	return strings.TrimPrefix(string(content), "\uFEFF"), err
}

func readIdentity(certFile, keyFile string) (tls.Certificate, error) {
	chain, err := readText(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readText(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	identity, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return identity, fmt.Errorf("%s and %s are not a certificate and its unencrypted key, in PEM form", certFile, keyFile)
	}
	return identity, nil
}

func readToken(file string) (string, error) {
	text, err := readText(file)
	if err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	token := strings.TrimSpace(first)
	if token == "" || strings.ContainsFunc(token, func(letter rune) bool { return letter <= ' ' || letter > '~' }) {
		return "", fmt.Errorf("%s must start with a token, in ASCII and with no spaces", file)
	}
	return token, nil
}

// watchedHandshake notes a handshake that fails, which gRPC reports only in words.
type watchedHandshake struct {
	credentials.TransportCredentials
	failed atomic.Bool
}

func (w *watchedHandshake) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := w.TransportCredentials.ClientHandshake(ctx, authority, raw)
	w.failed.Store(err != nil && ctx.Err() == nil)
	return secured, info, err
}
