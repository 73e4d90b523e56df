package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

// Secret is what a cluster's nodes and clients share. The gossip key, the certificate authority and the API's token
// are all derived from it, so there is nothing else to hand out.
type Secret struct {
	gossipKey []byte
	token     string
	authority *x509.Certificate
	signer    *ecdsa.PrivateKey
}

// GenerateSecret returns the text of a new secret file.
func GenerateSecret() string { return rand.Text() + rand.Text() + "\n" }

// ReadSecret reads a secret file.
func ReadSecret(path string) (*Secret, error) {
	const minLength = 32
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	material := []byte(strings.TrimSpace(string(text)))
	if len(material) < minLength {
		return nil, fmt.Errorf("%s holds fewer than %d characters, which could be guessed; make one with `millrace secret`", path, minLength)
	}
	keys, err := hkdf.Key(sha256.New, material, nil, "millrace cluster keys", 96)
	if err != nil {
		return nil, err
	}
	s := &Secret{gossipKey: keys[:32], token: hex.EncodeToString(keys[32:64])}
	keys[64] &= 0x7f // Below the order of the curve.
	if s.signer, err = ecdsa.ParseRawPrivateKey(elliptic.P256(), keys[64:]); err != nil {
		return nil, err
	}
	// Every holder signs its own copy of the authority. They have one name and one key, and so vouch for each other.
	template := certificate("Millrace cluster authority")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, s.signer.Public(), s.signer)
	if err != nil {
		return nil, err
	}
	s.authority, err = x509.ParseCertificate(encoded)
	return s, err
}

// certificate is valid whatever a clock says: it is as secret as the secret, and is replaced with it.
func certificate(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// String keeps the secret out of logs.
func (*Secret) String() string { return "(secret)" }

// Token returns the bearer token of the HTTP API.
func (s *Secret) Token() string { return s.token }

// Authority returns the certificate that a client of the HTTP API trusts, as PEM.
func (s *Secret) Authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.authority.Raw})
}

// tlsName is in every node's certificate: holding the secret is what is proved, not an address.
const tlsName = "node.millrace.internal"

// ClientTLS returns the settings that trust the cluster's nodes and nothing else.
func (s *Secret) ClientTLS() *tls.Config {
	trusted := x509.NewCertPool()
	trusted.AddCert(s.authority)
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: trusted, ServerName: tlsName}
}

// ServerTLS returns the settings of a server with a new certificate, which is also good for the given hosts.
func (s *Secret) ServerTLS(hosts ...string) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := certificate(tlsName)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, host := range append(hosts, tlsName) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, s.authority, key.Public(), s.signer)
	config := s.ClientTLS()
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key}}
	return config, err
}

// mutualTLS returns the settings of both ends of a connection between nodes, or nil if there is no secret.
func (s *Secret) mutualTLS() (*tls.Config, error) {
	if s == nil {
		return nil, nil
	}
	config, err := s.ServerTLS()
	if err == nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, config.RootCAs
	}
	return config, err
}

// ResolveListener resolves an address to listen on. Without a secret it must be on loopback.
func ResolveListener(address string, secret *Secret) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err == nil && secret == nil && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and anyone who could reach it could run jobs here; "+
			"make a secret with `millrace secret FILE`, and give it to every node with --secret-file", address)
	}
	return resolved, err
}
