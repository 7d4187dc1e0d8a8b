#include "iapssh/net/signing.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <memory>

#include "iapssh/base/text.hpp"
#include "net/tls.hpp"

namespace iapssh::net {
namespace {

template <typename T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { release(pointer); })>;

const unsigned char* bytes_of(const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

std::string base64_for_url(const std::string& bytes) {
    return replace_all(replace_all(replace_all(base64(bytes), "+", "-"), "/", "_"), "=", "");
}

}  // namespace

std::string base64(const std::string& bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    const int size =
        EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes_of(bytes), static_cast<int>(bytes.size()));
    text.resize(static_cast<std::size_t>(size));
    return text;
}

std::optional<std::string> from_base64(const std::string& text) {
    std::string bytes(text.size(), '\0');
    const int size =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), bytes_of(text), static_cast<int>(text.size()));
    if (size <= 0) return std::nullopt;
    // OpenSSL counts the padding as zeros.
    bytes.resize(static_cast<std::size_t>(size) - (text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0));
    return base64(bytes) == text ? std::optional(bytes) : std::nullopt;
}

std::string sha256(const std::string& bytes) {
    start_openssl();
    std::string sum(32, '\0');
    EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(sum.data()), nullptr, EVP_sha256(),
               nullptr);
    return sum;
}

std::optional<std::string> sign_jwt(const std::string& header, const std::string& claims, const std::string& pem) {
    start_openssl();
    const Owned<BIO, BIO_free> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
    std::string no_passphrase;  // without one, OpenSSL would prompt
    const Owned<EVP_PKEY, EVP_PKEY_free> key(
        PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, no_passphrase.data()));
    if (!key || EVP_PKEY_is_a(key.get(), "RSA") != 1) return std::nullopt;

    const std::string text = base64_for_url(header) + "." + base64_for_url(claims);
    const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
    auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key.get()));
    std::string signature(size, '\0');
    if (EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
        EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size, bytes_of(text),
                       text.size()) != 1) {
        return std::nullopt;
    }
    return text + "." + base64_for_url(signature);
}

}  // namespace iapssh::net
