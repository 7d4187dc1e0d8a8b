#include "net/tls.hpp"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/environment.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::net {
namespace {

// A hashed folder is read one authority at a time, as needed. The bundle takes 30 ms and a megabyte.
bool load_system_authorities(SSL_CTX* context) {
    const Words names = os::list_folder(X509_get_default_cert_dir());
    const bool hashed = std::any_of(names.begin(), names.end(), [](auto& name) { return name.ends_with(".0"); });
    if (hashed && os::env("SSL_CERT_FILE").empty()) return SSL_CTX_set_default_verify_dir(context) == 1;
    return SSL_CTX_set_default_verify_paths(context) == 1;
}

}  // namespace

SSL_CTX* new_tls_context(const std::string& ca_file) {
    std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (!context) throw Error("OpenSSL cannot start", "Check its configuration");
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    if (ca_file.empty() ? !load_system_authorities(context.get())
                        : SSL_CTX_load_verify_file(context.get(), ca_file.c_str()) != 1) {
        throw Error("cannot load certificate authorities from " + (ca_file.empty() ? "the system" : ca_file),
                    "Check gcloud's core/custom_ca_certs_file");
    }
    return context.release();
}

void expect_host(SSL* connection, const std::string& host) {
    SSL_set_hostflags(connection, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const bool address = !os::canonical_address(host).empty();
    const bool set = address ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection), host.c_str()) == 1
                             : SSL_set1_host(connection, host.c_str()) == 1 &&
                                   SSL_set_tlsext_host_name(connection, host.c_str()) == 1;
    if (!set) throw Error("'" + host + "' is not a host name", "Correct the endpoint override");
}

void refuse_bad_certificate(const SSL* connection, const std::string& host) {
    const long verdict = SSL_get_verify_result(connection);
    if (verdict == X509_V_OK) return;
    throw Error(sformat("the certificate of {} is not trusted: {}", host, X509_verify_cert_error_string(verdict)),
                "Behind a proxy that opens TLS, set gcloud's core/custom_ca_certs_file");
}

std::string base64(const std::string& bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    const int size =
        EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                        reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
    text.resize(static_cast<std::size_t>(size));
    return text;
}

}  // namespace iapssh::net
