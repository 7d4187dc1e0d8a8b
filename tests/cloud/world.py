"""The emulated cloud's state. Tests change it directly, and read its counters."""
import itertools
import time
from collections import Counter
from dataclasses import dataclass, field

COMPUTE = "https://www.googleapis.com/compute/v1/"
POOL = "iam.googleapis.com/locations/global/workforcePools/staff"
SWITCH_VALUES = {**dict.fromkeys(["1", "t", "T", "true", "True", "TRUE"], True),
                 **dict.fromkeys(["0", "f", "F", "false", "False", "FALSE"], False)}


@dataclass
class Vm:
    project: str
    zone: str
    name: str
    id: int
    address: str
    public_address: str = None
    status: str = "RUNNING"
    service_account: str = None
    metadata: dict = field(default_factory=dict)
    windows: bool = False  # only to the API
    windows_disk_attached: bool = False
    labels: dict = field(default_factory=dict)
    serial_log: str = ""
    # For a host outside Compute Engine: its destination group and network. Its zone is a region, its name an address.
    group: tuple = None
    local_users: dict = field(default_factory=dict)  # that Google knows nothing of: name -> a password or a key line
    second_factor: str = None  # the code that sshd asks for after the key
    # What listens where: "ssh", "echo", or a port of 127.0.0.1. Any other port is behind the firewall.
    ports: dict = field(default_factory=lambda: {22: "ssh", 7: "echo"})

    # Faults.
    refusals: list = field(default_factory=list)  # close codes for the next tunnels
    down_until: float = 0
    frozen: bool = False  # every link, old or new, goes silent
    refuses_keys: bool = False
    sudo_password: str = None
    sshd_config: str = ""  # more lines, read when its sshd starts
    openssh: object = None  # the folder of another OpenSSH than Debian's

    @property
    def path(self):
        return f"projects/{self.project}/zones/{self.zone}/instances/{self.name}"

    @property
    def place(self):
        """What `echo $VM` prints there."""
        return "/".join([self.project, self.zone, *(self.group or ()), self.name])


@dataclass
class Profile:
    users: list = field(default_factory=list)
    keys: dict = field(default_factory=dict)  # key line -> expiry in microseconds, or None


@dataclass
class Faults:
    key_delay: float = 0  # how long a new key takes to reach the VMs
    write_conflicts: int = 0  # how many of the next key writes get a 409 or a 412
    before_write: list = field(default_factory=list)  # functions of the metadata: what others do just before a write
    write_errors: list = field(default_factory=list)  # statuses for the next metadata writes
    operation_errors: list = field(default_factory=list)  # statuses with which the next metadata writes finish
    operation_polls: int = 0  # how often a metadata write is seen running
    loses_writes: bool = False  # of metadata
    key_management_off: bool = False
    keeps_deleted_keys: bool = False  # OS Login answers a delete with 404
    guest_attributes_forbidden: bool = False  # by an organisation policy
    api_errors: list = field(default_factory=list)  # statuses for the next API calls
    disabled_apis: set = field(default_factory=set)
    narrow_scopes: bool = False  # as a VM's default ones
    hold_reads: bool = False  # instances.get does not answer
    silent: bool = False  # connections are accepted, and nothing is ever answered
    zones_down: set = field(default_factory=set)
    lists_unreachables: bool = True  # else only its warning shows that a zone is down
    page_size: int = 500
    token_lifetime: int = 3600
    proxy_password: str = None  # user:password

    handshake_status: dict = field(default_factory=dict)  # part of a User-Agent -> HTTP status
    before_connected: list = field(default_factory=list)  # raw messages, for clients other than gcloud
    after_connected: list = field(default_factory=list)
    cuts_up: list = field(default_factory=list)  # stream offsets at which the link is cut
    cuts_down: list = field(default_factory=list)
    cut_code: int = None  # a close code instead of a broken link
    resume_refusal: int = None
    ignores_pings: bool = False
    ack_every: int = 64 << 10
    ack_when_idle: bool = True


@dataclass
class Quotas:
    """Google's, for each period."""
    seconds: float = 60
    compute_reads: int = 1500  # per project
    project_writes: int = 36
    guest_attributes: int = 10  # per VM
    oslogin_reads: int = 60  # per user
    oslogin_writes: int = 60


class World:
    def __init__(self):
        self.round_trip = 0  # seconds, between the client and all of the cloud
        self.hours_ahead = 0  # of the guests' clocks
        self.sshd_config, self.guest_variables = "", {}  # more lines for every sshd, and variables for its sessions
        self.quotas, self.used, self.began = Quotas(), Counter(), time.monotonic()
        self.vms = []
        self.outside = []  # the hosts of destination groups
        self.controller_account = None  # what the client's own metadata server says
        self.impersonations = []  # each a chain of accounts
        self.key_requests = []  # to OS Login
        self.calls = []  # the headers of each API call
        self.payers = set()  # every X-Goog-User-Project
        self.projects = {}  # id -> metadata
        self.profiles = {}  # principal -> Profile
        self.tokens = {}  # token -> principal
        self.clients = {}  # token -> the Authorization header of its exchange
        self.expired_logins = set()
        self.denied = {}  # permission -> time until which it is denied
        self.granted_on_vm_only = set()
        self.faults = Faults()
        self.counts = Counter()
        self.requests = []  # the relay's handshakes
        self.key_written = {}  # base64 of a key, with where it was written -> when
        self._numbers = itertools.count(2)

    def add_vm(self, project, zone, name, **more):
        number = next(self._numbers)
        more.setdefault("address", f"10.132.{number // 250}.{number % 250 + 1}")
        self.projects.setdefault(project, {})
        self.vms.append(Vm(project, zone, name, 4_000_000_000_000_000_000 + number, **more))
        return self.vms[-1]

    def add_outside_host(self, project, region, address, group, network, **more):
        self.projects.setdefault(project, {})
        self.outside.append(Vm(project, region, address, 0, address, group=(group, network), **more))
        return self.outside[-1]

    def find(self, project, zone, name):
        return next((vm for vm in self.vms if (vm.project, vm.zone, vm.name) == (project, zone, name)), None)

    def issue_token(self, principal):
        token = f"ya29.emulated-{next(self._numbers)}-secret"
        self.tokens[token] = principal
        return token

    def deny(self, *permissions, seconds=1e9):
        self.denied.update(dict.fromkeys(permissions, time.time() + seconds))

    def allows(self, permission):
        return self.denied.get(permission, 0) < time.time()

    def enabled(self, vm, key):
        """As the guest agent reads a switch: with Go's ParseBool, and passing over what that does not take."""
        for metadata in (vm.metadata, self.projects[vm.project]):
            if metadata.get(key) in SWITCH_VALUES:
                return SWITCH_VALUES[metadata[key]]
        return False

    def note_key(self, where, line):
        self.key_written.setdefault((where, *line.split()[1:2]), time.time())

    def key_arrived(self, where, line):
        return self.key_written.get((where, *line.split()[1:2]), 0) + self.faults.key_delay <= time.time()

    @property
    def writes(self):
        kinds = ("projects.setCommonInstanceMetadata", "instances.setMetadata", "oslogin.import", "oslogin.patch",
                 "oslogin.provision", "oslogin.delete")
        return {kind: self.counts[kind] for kind in kinds if self.counts[kind]}
