# The libraries, from the bottom up. One may use only those that come before it. docs/contributing.md says what
# each holds.

function(library name)
  space_library(${name} DIRECTORY ${name} ${ARGN})
endfunction()

# Layer 0 knows nothing of sandboxes. The static programs go without Nettle, and so without SHA-256.
find_package(nlohmann_json REQUIRED)
find_library(NETTLE nettle REQUIRED)
library(common LIBS $<$<NOT:$<BOOL:$<TARGET_PROPERTY:SPACE_STATIC>>>:${NETTLE}>)
target_include_directories(common SYSTEM PRIVATE ${Boost_INCLUDE_DIRS})
library(os USES common)
library(confinement USES common PACKAGES libseccomp)
library(http1 USES common LIBS Boost::headers PACKAGES zlib)
library(transport USES common os LIBS Boost::headers pthread PACKAGES libssl libcrypto)

# Layer 1: what is stored, and what is said between processes.
library(root USES common os)
find_library(BTRFSUTIL btrfsutil REQUIRED)
library(btrfs USES common os root LIBS ${BTRFSUTIL})
library(sandbox USES common os root btrfs)
library(policy USES common)
library(agent_wire USES common os)
library(gateway_wire USES common policy)
library(api_wire USES common os sandbox)
library(aws USES common os PACKAGES libcurl)

# Layer 2: the parts of a sandbox, and what it is made from.
library(tenant USES common os root btrfs sandbox policy api_wire)
library(net USES common policy PACKAGES libmnl)
library(gateway_state USES common os root sandbox policy agent_wire gateway_wire net tenant)
library(installation USES common os root)
library(image_tools USES common os root btrfs PACKAGES libarchive)
library(template USES common os root btrfs sandbox policy tenant)
library(vmm USES common os root sandbox agent_wire installation PACKAGES libseccomp)
library(snapshot USES common os root btrfs sandbox installation vmm)
library(cache USES common os root btrfs sandbox installation snapshot)
library(provision USES common os root btrfs sandbox policy gateway_state installation template vmm snapshot cache)

# Layer 3: conversations with an agent, and the command line. Only `cli` and `pipe` read argv or the environment,
# or write to stdout.
library(client USES common os root btrfs sandbox policy agent_wire api_wire gateway_state vmm)
library(remote USES common os http1 root sandbox policy agent_wire api_wire client)
library(cli USES common os root)
library(pipe USES common os http1 root btrfs sandbox policy agent_wire api_wire gateway_state template provision
        client remote cli)
set_source_files_properties(cli/command_line.cc PROPERTIES COMPILE_DEFINITIONS SPACE_VERSION="${PROJECT_VERSION}")

# Layer 4 alone runs the script and the other tools.
library(driver USES common os root btrfs sandbox installation template)
