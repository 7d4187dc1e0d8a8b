include(GNUInstallDirs)

install(TARGETS iapssh)
# ansible-doc reads the plugin's options from the second.
foreach(kind connection doc_fragments)
    install(FILES ${PROJECT_BINARY_DIR}/src/generated/plugin.py
        DESTINATION ${CMAKE_INSTALL_DATADIR}/ansible/plugins/${kind} RENAME iapssh.py)
endforeach()
install(FILES completions/iapssh.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME iapssh)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Debian's zsh looks in vendor-completions under /usr, and in site-functions under /usr/local.
install(CODE "
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\" AND EXISTS /etc/debian_version)
        set(zsh_folder vendor-completions)
    endif()
    file(INSTALL \"${CMAKE_CURRENT_SOURCE_DIR}/completions/_iapssh\"
        DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}\")")

foreach(name iapssh iapscp iapsftp)
    set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.1)
    configure_file(man/${name}.1 ${page} @ONLY)
    file(ARCHIVE_CREATE OUTPUT ${page}.gz PATHS ${page} FORMAT raw COMPRESSION GZip)
    install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()

foreach(name iapscp iapsftp)
    set(link ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(CREATE_LINK iapssh ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION ${CMAKE_INSTALL_BINDIR})
    install(FILES ${link} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

# The .deb follows the system's OpenSSL. An archive goes to systems that have another, so it brings its own.
set(CPACK_GENERATOR DEB)
if(IAPSSH_OWN_OPENSSL)
    set(CPACK_GENERATOR TGZ)
    # conda's compilers write their own folder into it.
    install(CODE "file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/iapssh\")")
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The iapssh developers")
set(CPACK_PACKAGE_DESCRIPTION "Runs Ansible, ssh, scp and sftp on Compute Engine VMs that only IAP can reach.")
set(CPACK_PACKAGE_FILE_NAME iapssh-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openssh-client (>= 1:8.4), ca-certificates")
# gcloud is not in Debian, and is often installed from its archive.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS google-cloud-cli)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ansible-core | ansible")
include(CPack)
