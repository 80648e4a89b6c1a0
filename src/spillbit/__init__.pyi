# The public names. `lazy_loader` reads this list, and so do type checkers.
from .api import connect as connect
from .api import export as export
from .api import load as load
from .api import serve as serve
from .api import simulate as simulate
from .api import synthesize as synthesize
from .api import verify as verify
from .applets.invert import Inverter as Inverter
from .applets.unit import SingleUnit as SingleUnit
from .dbnn.design import design as design
from .dbnn.files.orbit_table import load_orbit as load_orbit
from .dbnn.network import DBNN as DBNN
from .dbnn.programmable.driver import DBNNDriver as DBNNDriver
from .dssn.network import DSSN as DSSN
from .dssn.neuron import Neuron as Neuron
from .dssn.programmed import ProgrammedNetwork as ProgrammedNetwork
from .dssn.simd.assembler import assemble as assemble
from .dssn.stimulus import Stimulus as Stimulus
from .errors import DeviceError as DeviceError
from .errors import InputError as InputError
from .errors import SpillbitError as SpillbitError
from .errors import ToolError as ToolError
from .files.dataset import Dataset as Dataset
from .files.sources import load_dataset as load_dataset
from .flow.core import Run as Run
from .flow.user_logic import UserLogic as UserLogic
from .host.device import Device as Device
from .rbm.estimators.driver import RBMDriver as RBMDriver
from .rbm.estimators.public import DBN as DBN
from .rbm.estimators.public import RBM as RBM
from .rbm.estimators.public import RBMClassifier as RBMClassifier
from .rbm.estimators.public import RBMDetector as RBMDetector
from .rbm.studies.randtest import randtest as randtest
from .rbm.studies.sweep import sweep as sweep

__version__: str
