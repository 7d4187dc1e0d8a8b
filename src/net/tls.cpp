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

// An OpenSSL that travels inside the executable knows only the folders of the machine that built it.
#ifdef IAPSSH_OWN_OPENSSL
constexpr bool own_openssl = true;
#else
constexpr bool own_openssl = false;
#endif

bool is_hashed(const std::string& folder) {
    const Words names = os::list_folder(folder);
    return std::any_of(names.begin(), names.end(), [](auto& name) { return name.ends_with(".0"); });
}

bool load_bundle(X509_STORE* store) {
    // OpenSSL's own; Debian's; Red Hat's, old and new; SUSE's; that of Alpine and macOS.
    const Words bundles = {own_openssl ? "" : X509_get_default_cert_file(),
                           "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem",
                           "/etc/ssl/cert.pem"};
    return std::any_of(bundles.begin(), bundles.end(), [&](const std::string& bundle) {
        return os::exists(bundle) && X509_STORE_load_file(store, bundle.c_str()) == 1;
    });
}

// A folder may hold all authorities, or just a few extra ones.
int verify_with_bundle_if_need_be(X509_STORE_CTX* check, void* /*unused*/) {
    X509_STORE* store = X509_STORE_CTX_get0_store(check);
    const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> trial(X509_STORE_CTX_new(),
                                                                                X509_STORE_CTX_free);
    if (!trial ||
        X509_STORE_CTX_init(trial.get(), store, X509_STORE_CTX_get0_cert(check),
                            X509_STORE_CTX_get0_untrusted(check)) != 1 ||
        X509_verify_cert(trial.get()) != 1) {
        load_bundle(store);
    }
    return X509_verify_cert(check) == 1 ? 1 : 0;
}

// A hashed folder is read one authority at a time, as needed. The bundle takes 30 ms and a megabyte.
bool load_system_authorities(SSL_CTX* context) {
    const std::string named_file = os::env("SSL_CERT_FILE");
    const std::string folder =
        first_set({os::env("SSL_CERT_DIR"), own_openssl ? "/etc/ssl/certs" : X509_get_default_cert_dir()});
    const bool has_folder = SSL_CTX_load_verify_dir(context, folder.c_str()) == 1 && is_hashed(folder);
    if (!named_file.empty()) return SSL_CTX_load_verify_file(context, named_file.c_str()) == 1 || has_folder;
    if (has_folder) SSL_CTX_set_cert_verify_callback(context, verify_with_bundle_if_need_be, nullptr);
    return has_folder || load_bundle(SSL_CTX_get_cert_store(context));
}

}  // namespace

void start_openssl() {
    if (own_openssl) OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

SSL_CTX* new_tls_context(const std::string& ca_file) {
    start_openssl();
    std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (!context) throw Error("OpenSSL cannot start", "Check its configuration");
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    if (ca_file.empty() ? !load_system_authorities(context.get())
                        : SSL_CTX_load_verify_file(context.get(), ca_file.c_str()) != 1) {
        throw Error("cannot load certificate authorities from " + (ca_file.empty() ? "the system" : ca_file),
                    ca_file.empty() ? "Install ca-certificates, or set SSL_CERT_FILE"
                                    : "Check REQUESTS_CA_BUNDLE and gcloud's core/custom_ca_certs_file");
    }
    return context.release();
}

void expect_host(SSL* connection, const std::string& host) {
    SSL_set_hostflags(connection, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const bool address = os::is_address(host);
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

}  // namespace iapssh::net
