"""What a worker does: loads an op, compiles for its cases, and checks them one at a time."""

from kgen.api import op_for
from kgen.errors import KgenError
from kgen.ir.gradients.specs import backward_of
from kgen.runtime.backends import choose
from kgen.spec.library import Library
from kgen.verify.case import Case
from kgen.verify.check import check
from kgen.verify.evaluate import is_opaque
from kgen.verify.generated import find_generated
from kgen.verify.selection import choose_trials
from kgen.verify.subject import Refused, Subject, Trial
from kgen.verify.worker import Agenda, Job


class Session:
    def __init__(self) -> None:
        self._library = Library()
        self._job: Job | None = None
        self._trials: dict[Case, Trial] = {}

    def backend(self, name: str | None) -> tuple[str, str]:
        """The name of that back end, or of the default, and its description."""
        backend = choose.get(name) if name else choose.for_host_arrays()
        return backend.name, backend.describe()

    def _load(self, job: Job) -> None:
        if job == self._job:
            return
        spec = next(spec for spec in self._library.read(job.path) if spec.name == job.name)
        spec = backward_of(spec) if job.grad else spec
        backend = self._backend = choose.get(job.backend)
        fresh, built, self._note = op_for(spec, self._library, backend), None, ""
        if job.generated:
            built, self._note = find_generated(
                spec, self._library, job.generated, job.dtypes, backend
            )
        self._subject = Subject(spec, self._library, built or fresh, job.seed, fresh)
        for form in self._subject.forms:
            is_opaque(spec, form.program)  # raises if there is nothing to test it against
        self._job, self._trials = job, {}

    def plan(self, job: Job) -> Agenda:
        self._load(job)
        if job.only:
            try:
                trials = [self._subject.trial(job.only)]
            except Refused as refusal:
                raise KgenError(f"'{job.name}' refuses the case {job.only}: {refusal}") from None
        else:
            on_cpu = job.backend == "cpu"
            trials = choose_trials(self._subject, job.dtypes, job.full, on_cpu, job.quick)
        self._trials = {trial.case: trial for trial in trials}
        launches = [launch for trial in trials for launch in trial.launches]
        variants = tuple(sorted({launch.variant.name for launch in launches}))
        return Agenda({trial.case: _kernels(trial) for trial in trials}, variants, self._note)

    def compile(self) -> None:
        self._subject.op.precompile(trial.plan for trial in self._trials.values() if trial.plan)

    def prepare(self, job: Job, case: Case) -> tuple[str, ...] | None:
        """Compiles for the case, and gives its kernels; None if the op refuses it."""
        self._load(job)
        try:
            trial = self._trials[case] = self._trials.get(case) or self._subject.trial(case)
        except Refused:
            return None
        trial.op.precompile([trial.plan] if trial.plan else [])
        return _kernels(trial)

    def check(self, case: Case) -> str | None:
        """What is wrong with a case that has been planned or prepared."""
        return check(self._subject, self._trials[case], self._backend)


def _kernels(trial: Trial) -> tuple[str, ...]:
    return tuple(launch.instantiation for launch in trial.launches)
